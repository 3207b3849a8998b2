// The picker's first steps: from a channel to one variant of a project. A step may throw a `DeadEnd`.
const index = JSON.parse(byId("offers").textContent);
let searches = 1, listsAll = false;

class DeadEnd {
  constructor(...parts) { this.parts = parts; }
}

const spaced = parts => parts.flatMap(part => [" ", part]);

// A commit's or a version's front page, and the variants of each build that it names.
async function frontPage(folder) {
  const page = await readJson(`${folder}index.json`);
  const offers = (page?._builds ?? []).flatMap(({project, version, commit, offers}) => offers.map(offer => ({
    project, version, commit, variant: offer.variant, isDefault: Boolean(offer.is_default), full: offer.version,
    spelling: offer.spelling ?? offer.version, command: offer.needs_reinstall ? "reinstall" : "exact",
  })));
  return page && {...page, offers};
}

async function searched(choices) {
  const text = choices.lasting.commit = wanted.commit?.trim() ?? "";
  if (!text) throw new DeadEnd("Any commit that CI has built can be installed. ", link("builds/", "Find one"));
  const query = queryOf(text), found = await find(query, index.commits, searches), {commits, isSure} = found;
  choices.typed = query.version?.full;
  if (found.release) return found;
  const further = button("Look further", () => searches++), among = `among the newest ${counted(found.searched, "build")}`;
  if (commits.length > 1) {
    const take = commit => button(commit.slice(0, (query.hash?.length ?? 1) + 8), () => byId("commit").value = wanted.commit = commit);
    throw new DeadEnd(`${query.hash ?? text} is ambiguous. It may be:`, ...spaced(commits.map(take)));
  }
  if (!commits.length) {
    const what = query.hash ? `No built commit starts with ${query.hash}` : `No build matches “${text}”`;
    const help = query.hash ? "" : "Give four or more digits of a hash, a version, a pull request such as #101, or a link. ";
    throw isSure ? new DeadEnd(`${what}. ${help}`) : new DeadEnd(`${what} ${among}. ${help}`, further);
  }
  if (!isSure) choices.notes.push([`This is the only match ${among}. `, further]);
  choices.notes.push(...(found.alerts ?? []).map(alert => prose(alert.text)));
  return {commit: choices.lasting.commit = commits[0]};
}

async function commitOffers(choices, commit) {
  const page = await frontPage(`${commit}/`);
  if (!page) throw new DeadEnd("The index has no wheels for this commit. It may still be building, or be pruned. ", link("builds/", "See every build"));
  const [state, unlisted] = page._held ? ["held", page._held] : ["waiting", page._waiting];
  const held = unlisted && [`This commit has ${counted(unlisted.length, `${state} file`)}. `, link(`${commit}/#${state}`, "Its page says why.")];
  if (!page.offers.length) throw new DeadEnd("This commit has no wheel on offer. ", ...held ?? [link(`${commit}/`, "See its page.")]);
  if (held) choices.notes.push(held);
  const offers = narrowProjects(choices, page.offers);
  return choices.narrow("version", offers, {fewestShown: 2, preset: offers.find(offer => offer.full === choices.typed)});
}

async function releaseOffers(choices) {
  const asked = choices.wanted.version, version = versionOf(asked);
  const own = version ? (await frontPage(folderOf(version.name)))?.offers ?? [] : [];
  // Another version's command must not pass for that of the one in the address.
  if (version && !own.length) {
    const take = name => button(name, () => wanted.version = name), nearest = await nearestTo(version);
    throw new DeadEnd(`There is no release ${asked}.`, nearest.length ? " The nearest:" : "", ...spaced(nearest.map(take)));
  }
  if (version && !own.some(offer => offer.project === choices.wanted.project)) choices.wanted.project = narrowProjects(new Choices(), own)[0].project;
  if (version) choices.wanted.version = own.find(offer => offer.project === choices.wanted.project).version;
  const all = narrowProjects(choices, [...index.release, ...listsAll ? await allReleases() : [], ...own]);
  all.sort((a, b) => compareVersions(versionOf(b.version), versionOf(a.version)));
  const [release] = choices.narrow("version", all, {
    describe: ([each]) => [each.version, each.isYanked && "yanked"],
    preset: index.release.find(each => each.project === all[0].project && !each.isYanked),
  });
  const offers = (await frontPage(folderOf(release.version)))?.offers.filter(offer => offer.project === release.project);
  if (!offers?.length) throw new DeadEnd("This release is no longer listed. Reload this page.");
  return offers;
}

// The config's first project is the preset.
function narrowProjects(choices, offers) {
  const place = offer => index.projects.indexOf(offer.project);
  const sorted = [...offers].sort((a, b) => place(a) - place(b) || inOrder(a.project, b.project));
  const preset = sorted.find(offer => choices.typed && offer.full === choices.typed);
  return choices.narrow("project", sorted, {fewestShown: index.projects.length > 1 ? 1 : 2, preset});
}

// The default is the preset even beside detection, which only a preview of uv can do.
function narrowVariants(choices, offers) {
  const sorted = [...offers].sort((a, b) => b.isDefault - a.isDefault || inOrder(a.variant, b.variant));
  const preset = sorted.find(offer => choices.typed && offer.full === choices.typed);
  const chosen = choices.narrow("variant", sorted, {
    preset,
    describe: ([{variant, isDefault}]) =>
      [variant || "default", [index.hardware[variant], variant && isDefault && "default"].filter(Boolean).join(" · ")],
  });
  const lack = choices.typed?.includes("+") ? `${choices.typed} is not on offer here` : !sorted[0].isDefault && "There is no default build here";
  if (lack && !preset && !("variant" in choices.wanted)) choices.notes.push([`${lack}, so this is for ${chosen[0].variant || "the default"}.`]);
  return chosen;
}

function chooseChannel(choices) {
  const isAsked = choices.wanted.channel === "release" && choices.wanted.version;
  const live = {release: index.release.filter(each => !each.isYanked), nightly: index.nightly};
  const channels = [["release", "Release"], ["nightly", "Nightly"]].filter(([name]) => live[name].length || (isAsked && name === "release"));
  const withFirstProject = channels.find(([name]) => live[name].some(each => each.project === index.projects[0]));
  return choices.choose("channel", [...channels, ["commit", "Commit"]], 1, withFirstProject);
}

// The offers of one variant, and the folder that lists them. Nightly's name no build.
async function pickOffers(choices) {
  let channel = chooseChannel(choices), {commit, release} = channel === "commit" ? await searched(choices) : {};
  if (release) {
    Object.assign(choices.wanted, {channel: "release", version: release});
    delete choices.lasting.commit;
    channel = chooseChannel(choices);
  } else if (channel === "nightly" && /^[0-9a-f]{40,64}$/.test(wanted.build)) {
    commit = wanted.build;
    const newest = button("Take the newest", () => want("channel", "nightly", choices));
    choices.notes.push([`This address is for the nightly of commit ${commit.slice(0, 9)}. `, newest]);
  }
  const found = commit ? await commitOffers(choices, commit) : channel === "release" ? await releaseOffers(choices) : narrowProjects(choices, index.nightly);
  const offers = narrowVariants(choices, found);
  return {channel, offers, folder: channel === "release" ? folderOf(offers[0].version) : `${commit ?? channel}/`};
}
