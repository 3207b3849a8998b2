// Says what the index has that is closest to the missing address.
const {nested, names} = document.querySelector("main").dataset;
const HELD_BUILDS = 5;

// The fewest letters to add, drop, change or swap.
function distance(a, b) {
  const rows = [];
  for (let i = 0; i <= a.length; i++) {
    const row = rows[i] = [i];
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = !i ? j : Math.min(rows[i - 1][j] + 1, row[j - 1] + 1, rows[i - 1][j - 1] + (a[i - 1] !== b[j - 1]), isSwap ? rows[i - 2][j - 2] + 1 : Infinity);
    }
  }
  return rows[a.length][b.length];
}

// A held file of this variant: in the commit, or else in a recent build that the channel would list.
async function heldFile(channel, page, variant) {
  const query = queryOf(channel), mayEnter = build => channel === "nightly" ? versionOf(build.version)?.isPre : channel === "stable" ? !versionOf(build.version)?.isPre : isMeant(query, build);
  const {builds} = page?._held ? {builds: []} : await readBuilds(2, () => false);
  const pages = await Promise.all(builds.filter(build => build.held && mayEnter(build)).slice(0, HELD_BUILDS).map(build => readJson(`${build.commit}/index.json`)));
  const isOfVariant = ({key}) => !variant || [`/${variant}/`, `+${variant}-`, `.${variant}-`].some(part => key.toLowerCase().includes(part));
  return [page, ...pages].flatMap(each => each?._held ?? []).find(isOfVariant);
}

function withinChannel(channel, page, folders) {
  const home = `./${channel}/`, others = [...page._variants ?? [], ...page.projects].map(each => each.name);
  return [
    `${channel} is here, but it has no ${folders.join("/")}. See:`,
    link(home, "its page"), ...others.map(name => link(`${home}${encodeURIComponent(name)}/`, name)),
  ];
}

async function otherChannel(channel, folders) {
  const below = folders.map(each => `${each}/`).join("");
  const known = ["nightly", "stable", "builds", "branch", ...names.split(" ").filter(Boolean)];
  const [nearest] = known.filter(name => name !== channel && distance(name, channel.slice(0, 50).toLowerCase()) <= Math.min(2, name.length - 2));
  if (nearest) return ["Did you mean", link(`./${nearest}/${below}`, nearest)];
  if (/^([0-9a-f]{40}|[0-9a-f]{64})$/i.test(channel)) return ["This commit has no wheels here.", link("builds/", "See which commits do")];
  const text = decodeURIComponent(/^(pulls?|commits?)$/.test(channel) ? `/${channel}/${folders[0]}` : channel), query = queryOf(text);
  const {release, commits = []} = await find(query), lookUp = link(`?commit=${encodeURIComponent(text)}`, "Look it up");
  if (release) return ["Did you mean", link(folderOf(release) + below, release)];
  const versions = query.version && !query.version.isDev ? await nearestTo(query.version) : [];
  if (query.hash && (commits.length || !versions.length)) return ["This may be a short hash.", lookUp];
  if (versions.length) return [`There is no release ${query.version.name}. The nearest:`, ...versions.map(name => link(folderOf(name), name))];
  if (commits.length) return ["That is no channel, but it has a build.", lookUp];
  return query.isExact ? ["This branch has no builds here.", link("builds/", "See which do")] : [];
}

async function diagnose() {
  const here = location.origin + location.pathname;
  if (!here.startsWith(ROOT)) return [];
  const folders = here.slice(ROOT.length).split("/").filter(Boolean);
  if (nested.split(" ").includes(folders[0])) ROOT += `${folders.shift()}/`;
  byId("search").action = ROOT;
  const channel = folders.splice(0, folders[0] === "branch" ? 2 : 1).join("/");
  const page = folders.length ? await readJson(`./${channel}/index.json`) : null;
  const mayBeChannel = page || /^(nightly|stable|branch\/.+|\d+\..+)$/.test(channel);
  const held = mayBeChannel && await heldFile(channel, page, folders[0]?.toLowerCase());
  if (held) {
    const commit = held.key.match(/[0-9a-f]{40,64}/i)[0].toLowerCase();
    return [`${held.key.split("/").pop()} was uploaded, but is held: `, ...prose(held.reason), link(`${commit}/#held`, "See its commit")];
  }
  return page?.projects ? withinChannel(channel, page, folders) : otherChannel(channel, folders);
}

byId("finding").ariaBusy = "true";
// The page's own advice stands if this fails.
diagnose().catch(() => []).then(parts => {
  byId("finding").append(...parts);
  byId("finding").hidden = !parts.length;
  byId("finding").ariaBusy = "false";
});
