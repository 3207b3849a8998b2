// Fills the catalogue's table with the builds that pass the filter, which is kept in the address.
const ROWS_A_VIEW = 40, REQUESTS_A_SEARCH = 25;
const form = byId("filter"), table = byId("builds"), more = byId("more");
const ownPage = contentsOf(document, pageAt(location.pathname, ROOT));
let search, typedIn;

const wheelsIn = build => build.dataset.wheels.split(" ").filter(Boolean).map(each => each.split("/"));

function passes(build, {text, since, until, variant, platform, state}) {
  const {date, states, version, branch} = build.dataset, query = text?.trim() && queryOf(text);
  const fits = ([name, runsOn]) => name === (variant ?? name) && runsOn === (platform ?? runsOn);
  return (!query || isMeant(query, build.dataset) || (!query.isExact && `${version} ${branch}`.toLowerCase().includes(query.words)))
    && date >= (since ?? date) && date <= (until ?? date)
    && (!(variant || platform) || wheelsIn(build).some(fits))
    && (!state || states.split(" ").includes(state));
}

// Excluding a range rewrites only the front page, so the rows that it takes are marked here.
function markRanges(build, ranges) {
  const {dataset} = build, own = dataset.isMarked ? [] : rangesTaking(ranges, dataset.version, dataset.projects.split(" "));
  dataset.isMarked = "yes";
  for (const range of own) {
    const row = build.querySelector(".states") ?? Object.assign(build.insertRow(), {className: "states"}), line = make("div");
    line.append(make("mark", {className: "bad", textContent: "excluded"}), " ", ...prose(aboutRange(range)));
    (row.cells[0] ?? Object.assign(row.insertCell(), {colSpan: 5})).append(line);
    dataset.states += " excluded";
    const hasLeft = name => !range.channel || (range.channel === "releases" && versionOf(name.slice(0, -1)));
    for (const each of build.querySelectorAll(".channel")) if (hasLeft(each.textContent)) each.remove();
  }
}

// Under a variant's filter, a build leads to that variant's commands.
function leadTo(build, variant) {
  const folder = variant && variant !== "default" ? `${variant}/` : "";
  for (const each of [build.querySelector("a"), ...build.querySelectorAll(".channel")]) each.href = (each.dataset.home ??= each.href) + folder;
}

// A list has what was seen so far, since no page knows all that was ever built.
function addOption(select, value) {
  const others = [...select.options];
  if (!others.some(each => each.value === value)) {
    select.add(new Option(value, value), others.slice(1).find(each => inOrder(each.value, value) > 0));
  }
}

function take(builds) {
  for (const [variant, platform] of builds.flatMap(wheelsIn)) {
    addOption(form.variant, variant);
    addOption(form.platform, platform);
  }
  // A build stands on two pages for a moment when it moves.
  for (const build of builds.filter(each => !search.seen.has(each.dataset.commit))) {
    search.seen.add(build.dataset.commit);
    search.reached = build.dataset.date;
    markRanges(build, search.ranges);
    if (!passes(build, search.filter)) continue;
    leadTo(build, search.filter.variant);
    table.append(build);
  }
  table.hidden = !table.tBodies.length;
}

// `action` is the button's text and what it does.
function report(words, action) {
  byId("progress").textContent = words;
  more.hidden = !action;
  [more.textContent, more.onclick] = action ?? [];
  table.ariaBusy = "false";
}

async function nextPage(own) {
  own.ranges ??= (ownPage.url === FRONT ? ownPage : await readPage(FRONT)).ranges;
  return (await own.pages.next()).value;
}

// `place` is where the reader was before following a link: so many steps back, and so far down.
async function fill(place) {
  const own = search, goal = table.tBodies.length + ROWS_A_VIEW, most = own.steps + REQUESTS_A_SEARCH;
  let isLast = false;
  report("Searching…");
  table.ariaBusy = "true";
  for (; !isLast && (own.steps < place?.steps || (own.steps < most && table.tBodies.length < goal)); own.steps++) {
    const page = await nextPage(own).catch(error => ({error}));
    if (own !== search) return;
    if (page.error) return report(`The search stopped early: ${page.error.message}.`, ["Try again", retry]);
    take(page.builds);
    isLast = page.isLast;
  }
  if (place) scrollTo(0, place.top);
  const count = table.tBodies.length, found = count ? counted(count, "build") : "No build";
  if (isLast) return report(own.seen.size ? `${found} ${count ? "in all" : "matches"}.` : "Nothing has been built yet.");
  report(`${found} so far, back to ${own.reached}.`, [count < goal ? "Look further" : "Older builds", () => fill()]);
}

// With no filter the view starts at this page. A filter searches the whole catalogue.
function start(firstPage, place) {
  const filter = Object.fromEntries([...form].filter(each => each.value && each.validity.valid).map(each => [each.name, each.value]));
  const query = String(new URLSearchParams(filter));
  search = {filter, seen: new Set(), steps: 0, pages: pagesFrom(query && firstPage?.url !== FRONT ? null : firstPage, filter)};
  table.replaceChildren(table.tHead);
  fill(place);
  return query;
}

// From the front, since this page's link to the next may be what is stale.
function retry() {
  replies.clear();
  start(null);
}

function recall() {
  const given = new URLSearchParams(location.search);
  for (const field of form) {
    const value = given.get(field.name) ?? "";
    if (field.options) addOption(field, value);
    field.value = value;
  }
  typedIn = null;
  start(ownPage, history.state);
}

const keepPlace = () => history.replaceState({steps: search.steps, top: scrollY}, "");

// Each change is a step that Back returns from. All the keys in one field are one step.
form.oninput = ({target}) => {
  const isNew = target !== typedIn;
  if (isNew) keepPlace();
  typedIn = target.options ? null : target;
  history[isNew ? "pushState" : "replaceState"](null, "", `?${start(ownPage)}`);
};
form.onsubmit = event => event.preventDefault();
form.hidden = false;
byId("older")?.remove();
document.onclick = ({target}) => { if (target.closest("a")) keepPlace(); };
onpopstate = recall;
recall();
