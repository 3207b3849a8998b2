// Reads the index's other pages. It follows page.js.
const byId = id => document.getElementById(id);
const unique = values => [...new Set(values)];
const inOrder = (a, b) => a.localeCompare(b, "en", {numeric: true});
const link = (url, textContent) => make("a", {href: new URL(url, ROOT), textContent});
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
// A reason, with what it has between backticks as code.
const prose = text => text.split(/`+([^`]+)`+/).map((part, n) => n % 2 ? make("code", {textContent: part}) : part);
// What was read in the last minute, which is as long as a cache may keep a page.
const replies = new Map();

// Null for a missing page. That is not remembered, nor is a failure.
function readText(path) {
  const url = new URL(path, ROOT).href, forget = () => replies.delete(url);
  if (!replies.has(url)) {
    const text = fetch(url, {cache: "no-cache"}).then(reply => {
      if (!reply.ok && reply.status !== 404) throw new Error(`status ${reply.status}`);
      return reply.ok ? reply.text() : null;
    });
    replies.set(url, text);
    text.then(found => setTimeout(forget, found ? 60000 : 0), forget);
  }
  return replies.get(url);
}

const readJson = async path => JSON.parse(await readText(path));

// The catalogue's newest builds, from at most so many pages, and whether those are all.
async function readBuilds(mostPages, isEnough) {
  const builds = [];
  let url = `${ROOT}builds/index.json`, ranges = [];
  for (let pages = 0; url && pages < mostPages && !isEnough(builds); pages++) {
    const page = await readJson(url);
    if (!page) {
      // An older page is missing while the catalogue is rewritten, so the links to it are stale.
      if (pages) replies.clear();
      return {builds, ranges, isAll: !pages};
    }
    builds.push(...page.builds);
    ranges = page.excluded_versions ?? ranges;
    url = page.next && new URL(page.next, url).href;
  }
  return {builds, ranges, isAll: !url};
}
