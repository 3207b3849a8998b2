// Tells on a commit's page of each excluded range that takes it. Excluding one rewrites only the catalogue.
(async () => {
  const about = document.getElementById("about"), reply = await fetch(`${ROOT}builds/index.json`, {cache: "no-cache"});
  const ranges = reply.ok ? (await reply.json()).excluded_versions ?? [] : [];
  const builds = about.dataset.builds.split(" ").map(build => build.split("=="));
  const taking = new Set(builds.flatMap(([project, version]) => rangesTaking(ranges, version, [project])));
  about.before(...[...taking].map(range => make("p", {className: "notice alert", textContent: `It is excluded ${aboutRange(range)}`})));
})().catch(() => {});
