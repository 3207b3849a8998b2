// Versions and ranges of them, as PEP 440 has them. A test holds this to `packaging`.
// A commit's page has it too, so like page.js it has no less-than sign.
const VERSION = /^v?(?:(\d+)!)?(\d+(?:\.\d+)*)(?:[._-]?(alpha|beta|preview|pre|rc|a|b|c)[._-]?(\d*))?(?:-(\d+)|[._-]?(post|rev|r)[._-]?(\d*))?(?:[._-]?(dev)[._-]?(\d*))?(?:\+([a-z0-9]+(?:[._-][a-z0-9]+)*))?$/;
const STAGES = {alpha: "a", beta: "b", preview: "rc", pre: "rc", c: "rc"};

// Undefined for any other text. `name` is the public version as the index spells its folder.
function versionOf(text) {
  const found = text?.trim().toLowerCase().match(VERSION);
  if (!found) return undefined;
  const [, epochText, numbers, kind, preText, dashed, postWord, postText, devWord, devText, label] = found;
  const epoch = Number(epochText ?? 0), release = numbers.split(".").map(Number), stage = STAGES[kind] ?? kind;
  const pre = Number(preText ?? 0), post = dashed ?? postWord ? Number(dashed ?? postText) : -1;
  const dev = devWord ? Number(devText) : Infinity;
  const local = label?.split(/[._-]/).map(part => part.replace(/^0+(?=\d+$)/, "")).join(".");
  const name = [epoch && `${epoch}!`, release.join("."), stage && stage + pre, post >= 0 && `.post${post}`, devWord && `.dev${dev}`].filter(Boolean).join("");
  const step = stage ? ["a", "b", "rc"].indexOf(stage) : devWord && post === -1 ? -1 : 3;
  return {epoch, release, step, pre, post, dev, local, name, isDev: Boolean(devWord), isPre: Boolean(stage || devWord), full: local ? `${name}+${local}` : name};
}

// As `sort` wants it, local versions aside.
function compareVersions(a, b) {
  const length = Math.max(a.release.length, b.release.length);
  const [ours, theirs] = [a, b].map(v => [v.epoch, ...Array.from({length}, (_, n) => v.release[n] ?? 0), v.step, v.pre, v.post, v.dev]);
  const first = ours.findIndex((each, n) => each !== theirs[n]);
  return first === -1 ? 0 : Math.sign(ours[first] - theirs[first]);
}

function meets(version, clause) {
  const [, operator, text, wildcard] = clause.trim().match(/^([=!~\x3c>]+)\s*(.*?)(\.\*)?$/), bound = versionOf(text);
  if (operator === "===") return version.full === text.toLowerCase();
  const order = compareVersions(version, bound);
  const startsWith = numbers => version.epoch === bound.epoch && numbers.every((each, n) => each === (version.release[n] ?? 0));
  const isEqual = wildcard ? startsWith(bound.release) : !order && (!bound.local || bound.local === version.local);
  // Below 1.0 leaves out 1.0rc1 too, and above 1.0 leaves out 1.0.post1.
  const lowest = bound.isPre ? bound : versionOf(`${bound.name}.dev0`);
  const isItsPost = version.post >= 0 && bound.post === -1 && !compareVersions({...version, post: -1, dev: Infinity}, bound);
  return {
    "==": isEqual, "!=": !isEqual, "\x3c=": order !== 1, ">=": order >= 0,
    "\x3c": compareVersions(version, lowest) === -1, ">": order > 0 && !isItsPost,
    "~=": order >= 0 && startsWith(bound.release.slice(0, -1)),
  }[operator];
}

// Those of the catalogue's excluded ranges that take this version of one of these projects.
function rangesTaking(ranges, text, projects) {
  const version = versionOf(text);
  return ranges.filter(({versions, project}) => version && (!project || projects.includes(project))
    && versions.split(",").every(clause => meets(version, clause)));
}

const aboutRange = ({versions, channel, reason}) => `from ${channel ?? "nightly and releases"}, as are all of ${versions}: ${reason}`;
