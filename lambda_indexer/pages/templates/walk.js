// A walk back through the catalogue's pages, one request a step. It takes their rows as they are.
const FRONT = `${ROOT}builds/index.html`;
const pageAt = (url, base) => new URL("index.html", new URL(url, base)).href;

// The rows of a page, with links that hold on any other, and the next page.
function contentsOf(page, url) {
  const builds = [...page.querySelectorAll("#builds tbody")], older = page.getElementById("older");
  for (const each of page.querySelectorAll("#builds a")) each.href = new URL(each.getAttribute("href"), url);
  const ranges = [...page.querySelectorAll("#ranges p")].map(each => ({...each.dataset}));
  return {url, builds, ranges, next: older && pageAt(older.getAttribute("href"), url)};
}

async function readPage(url) {
  const text = await readText(url);
  if (text === null) throw new Error("a page is being rewritten");
  return contentsOf(new DOMParser().parseFromString(text, "text/html"), url);
}

// Finds the oldest page that starts after a date, by the lists of that month and later ones.
async function* skipTo(date, front) {
  const last = front.builds[0].dataset.date.slice(0, 7), day = new Date(`${date.slice(0, 7)}-01`);
  for (let month; (month = day.toISOString().slice(0, 7)) <= last; day.setUTCMonth(day.getUTCMonth() + 1)) {
    const url = `${ROOT}builds/${month}/index.json`;
    const page = (await readJson(url))?.pages.findLast(each => each.start.slice(0, 10) > date);
    if (page) return pageAt(page.url, url);
    yield {builds: []};
  }
  return front.next;
}

// Yields each page's contents, from this one or the front on. The last is marked `isLast`.
async function* pagesFrom(first, {since, until}) {
  for (let page = first ?? await readPage(FRONT); ; ) {
    const oldest = page.builds.at(-1)?.dataset.date;
    const isLast = !page.next || Boolean(since && oldest < since);
    yield {...page, isLast};
    if (isLast) return;
    const skips = page.url === FRONT && until && oldest > until;
    page = await readPage(skips ? yield* skipTo(until, page) : page.next);
  }
}
