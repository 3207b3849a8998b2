// The wheels of a project's page, in the words of `captions.py`. A test holds the two together.
function platformLabel(tag, systems) {
  const plain = tag.replace(/^win32$/, "win_x86")
    .replace(/^(manylinux|musllinux|macosx|ios|android)(?:1|2010|2014|(?:_\d+){1,2})_/, "$1_");
  const [system, ...architecture] = plain.replace(/^manylinux_/, "linux_").split("_");
  return system === "any" ? "Any platform" : `${systems[system] ?? system} ${architecture.join("_") || "any"}`;
}

function pythonName(python, abi) {
  const [, major, minor] = python.match(/^(?:cp|py)(\d)(\d*)$/) ?? [];
  if (!minor) return major ?? python;
  const ending = abi === "abi3" || python.startsWith("py") ? "+" : abi === `${python}t` ? "t" : "";
  return `${major}.${minor}${ending}`;
}

function sizeLabel(size) {
  const units = ["B", "kB", "MB", "GB"];
  let step = 0;
  for (; size >= 999.5 && step < units.length - 1; step++) size /= 1000;
  return `${size.toFixed(step && size < 9.95 ? 1 : 0)} ${units[step]}`;
}

function describeWheel(file, systems) {
  const [, spelling, ...rest] = file.filename.slice(0, -".whl".length).split("-");
  // A build tag may come before the three tags, and a PEP 825 label after them.
  const [pythons, abis, platforms, label] = rest.slice(/^\d/.test(rest[0]) ? 1 : 0).map(tags => tags.toLowerCase().split("."));
  return {
    ...file, spelling, label: label?.join("."),
    platform: unique(platforms.map(tag => platformLabel(tag, systems))).sort().join(", "),
    python: unique(pythons.flatMap(python => abis.map(abi => pythonName(python, abi)))).sort(inOrder).join(", "),
  };
}

// Newest first. `path` leads to each from the top of the index, unless it is hosted elsewhere.
async function readWheels(folder, systems) {
  const files = (await readJson(`${folder}index.json`))?.files ?? [];
  return files.filter(file => file.filename.endsWith(".whl"))
    .map(file => ({...describeWheel(file, systems), path: file.url.replace(/^(\.\.\/)+/, "")}));
}

const commitOf = wheel => wheel.path.toLowerCase().match(/[0-9a-f]{64}|[0-9a-f]{40}/)[0];

// Whether a wheel for these Pythons, such as 3.8+ or 3, also runs on that one, such as 3.11.
function runsOnPython(pythons, python) {
  const [, minor, ending] = python.match(/^3\.(\d+)(.?)$/) ?? [];
  return pythons === python || pythons.split(", ").some(each => each === python || (minor && each === "3")
    || (ending !== "t" && each.endsWith("+") && Number(each.slice(2, -1)) <= Number(minor)));
}

function runsOnPlatform(platforms, platform) {
  return platforms === platform || platforms.split(", ").some(each =>
    [platform, "Any platform"].includes(each) || (each === "macOS universal2" && platform.startsWith("macOS")));
}

// Whether some machine could take either wheel.
function overlap(a, b) {
  const meet = (name, runsOn) => [[a, b], [b, a]].some(([wide, narrow]) => narrow[name].split(", ").some(each => runsOn(wide[name], each)));
  return meet("platform", runsOnPlatform) && meet("python", runsOnPython);
}
