// From a search to a release or a commit, by reading the index.
const PAGES_A_SEARCH = 10, NEAREST = 2;
// A hash this long is taken at its first match.
const SURE_DIGITS = 7;

const folderOf = version => `${encodeURIComponent(version).replace("!", "%21")}/`;

// Gives a `release`, or `commits`. `known` are the landing page's commits, however old.
async function find(query, known = [], searches = 1) {
  const {words, hash, version, branch} = query;
  if ([40, 64].includes(hash?.length)) return {commits: [hash], isSure: true};
  const mayBeRelease = version && !version.isDev && (!hash || hash === words);
  if (mayBeRelease && await readJson(`${folderOf(version.name)}index.json`)) return {release: version.name};
  const page = /^[a-z0-9][a-z0-9.-]*$/.test(branch ?? "") && await readJson(`branch/${branch}/index.json`);
  const held = page?._alerts?.filter(alert => alert.kind === "held") ?? [], [newest] = [...page?._builds ?? [], ...held];
  if (newest) return {commits: [newest.commit], isSure: true, alerts: held};
  const matches = builds => unique([...known.map(commit => ({commit})), ...builds].filter(build => isMeant(query, build)).map(build => build.commit));
  const isFound = builds => !(hash?.length < SURE_DIGITS) && matches(builds).length > 0;
  const {builds, isAll} = await readBuilds(searches * PAGES_A_SEARCH, read => read.length && isFound(read));
  return {commits: matches(builds).slice(0, branch ? 1 : 10), isSure: isAll || isFound(builds), searched: builds.length};
}

// Every release in stable's feed, and the catalogue's recent pre-releases, the highest first.
async function allReleases() {
  const [feed, {builds}] = await Promise.all([readText("stable/feed.xml"), readBuilds(PAGES_A_SEARCH, () => false)]);
  const titles = feed ? [...new DOMParser().parseFromString(feed, "text/xml").querySelectorAll("entry title")] : [];
  const finals = titles.map(title => title.textContent.split(" ")).map(([project, version]) => ({project, version}));
  const early = builds.flatMap(({projects, channels}) =>
    channels.filter(name => versionOf(name)?.isPre).flatMap(version => projects.map(project => ({project, version}))));
  return [...finals, ...early].sort((a, b) => compareVersions(versionOf(b.version), versionOf(a.version)));
}

// The releases on either side of a version.
async function nearestTo(version) {
  const names = unique((await allReleases()).map(each => each.version)).filter(name => name !== version.name);
  const higher = names.filter(name => compareVersions(versionOf(name), version) > 0).length;
  return names.slice(Math.max(higher - NEAREST, 0), higher + NEAREST);
}
