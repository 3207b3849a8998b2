// What a reader types or pastes to name a build. The picker, the catalogue and the 404 page share it.
const HASH_FORMS = [
  /^([0-9a-f]{4,64})$/,
  // A line of git log.
  /^(?:[*|\\/ ]+|commit )?([0-9a-f]{7,64})(?:\s|$)/,
  /\/(?:commits?|changes|tree|blob)\/([0-9a-f]{4,64})(?:$|[/?#.])/,
  /(?:^|[/=\s])([0-9a-f]{64}|[0-9a-f]{40})(?:$|[/?#&\s])/,
  /(?:^|[+.-])g(?:it\.?)?([0-9a-f]{7,64})\b/,
  /\+(?:\w+\.)*?(?!\d+\b)([0-9a-f]{7,64})\b/,
];
const PULL_FORMS = [/^(?:pr ?)?#(\d+)$/, /(?:^|\/)(?:pulls?|merge_requests|pull-requests)[/-](\d+)(?:$|[/?#])/];
// Alone, after its project's name, or in a wheel's name.
const VERSION_FORMS = [/^(\S+)$/, /^[a-z][\w.-]*(?:\s*===?\s*|\s+)(\S+)$/, /(?:^|\/)[\w.]+-([^-/]+)-[^/]*\.whl$/];

const folderOfBranch = branch => branch.toLowerCase().replace(/[^a-z0-9.]+/g, "-");

// Text may stand for several things: 2026 is a version, and the start of a hash.
function queryOf(text) {
  const words = text.trim().toLowerCase().replaceAll("%2b", "+");
  const found = forms => forms.map(form => words.match(form)?.[1]).filter(Boolean);
  const [hash] = found(HASH_FORMS), [pull] = hash ? [] : found(PULL_FORMS);
  const version = found(VERSION_FORMS).map(versionOf).find(Boolean);
  const branch = pull ? `pull-${pull}` : words.match(/(?:^|\/)branch\/([a-z0-9.-]+)/)?.[1];
  return {words, hash, version, isExact: Boolean(branch), branch: branch ?? (hash || version ? undefined : folderOfBranch(words))};
}

// Whether a build of the catalogue is the one that is meant. A hash in a version says which.
function isMeant({words, hash, version, branch}, build) {
  const own = versionOf(build.version), goesByVersion = version && own && (!hash || hash === words);
  return Boolean((hash && build.commit.startsWith(hash)) || (goesByVersion && !compareVersions(version, own))
    || (branch && folderOfBranch(build.branch ?? "") === branch));
}
