// Points out the recent builds that the landing page's tables leave out.
const RECENT_BUILDS = 40, RECENT_PAGES = 10, MOST_NAMED = 3;

function notice(parts) {
  const paragraph = make("p", {className: "notice"});
  paragraph.append(...parts);
  return paragraph;
}

// The catalogue names the channels that a build may be listed in. Only some have pages.
async function channelLinks(names) {
  const newest = unique(names).slice(0, MOST_NAMED), path = name => `./${encodeURI(name)}/`;
  const pages = await Promise.all(newest.map(name => readJson(`${path(name)}index.json`)));
  return newest.filter((_, n) => pages[n]).map(name => link(path(name), name));
}

async function showNotices() {
  // Pull requests are many, so they take none of the places.
  const merged = builds => builds.filter(build => !/^(pull\/|merge-queue$)/.test(build.branch)).slice(0, RECENT_BUILDS);
  const {builds, ranges} = await readBuilds(RECENT_PAGES, read => merged(read).length >= RECENT_BUILDS);
  const recent = unique([...merged(builds), ...builds.slice(0, RECENT_BUILDS)]), channels = recent.flatMap(build => build.channels);
  const commitLink = ({commit}) => link(`${commit}/`, commit.slice(0, 9));
  const commits = test => recent.filter(test).slice(0, MOST_NAMED).map(commitLink);
  const isTold = build => document.querySelector(`#alerts [data-yanked-commit="${build.commit}"]`);
  const yanked = recent.filter(build => build.yanks?.length && !isTold(build)).slice(0, MOST_NAMED);
  const kinds = [
    ["Recent builds with held wheels", commits(build => build.held), "builds/?state=held"],
    ["Recent builds that are excluded", commits(build => Object.keys(build.excluded).length), "builds/?state=excluded"],
    ["Excluded versions", ranges.slice(0, MOST_NAMED).map(range => link("builds/#ranges", range.versions))],
    ["Recent pre-releases", await channelLinks(channels.filter(name => versionOf(name)?.isPre)), "builds/?state=pre-release"],
    ["Recent branches", await channelLinks(channels.filter(name => name.startsWith("branch/"))), "branch/"],
  ];
  byId("alerts").append(...yanked.flatMap(build => build.yanks.map(text => Object.assign(notice([...prose(text), " ", commitLink(build)]), {className: "notice alert"}))));
  byId("notices").replaceChildren(...kinds.filter(([, links]) => links.length).map(([words, links, all]) =>
    notice([`${words}:`, ...links, ...all ? [link(all, "see all")] : []])));
  if (builds.length) byId("first-upload")?.remove();
}

// The page's own links to the catalogue stand if this fails.
showNotices().catch(() => {});
