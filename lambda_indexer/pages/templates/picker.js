// The landing page's picker: from a variant's wheels to the one that its command installs.
const ADDRESS = index.url ? `${index.url}/` : ROOT;
let latest, drawn = new Choices(), isTyping = false;

function button(textContent, action) {
  return make("button", {type: "button", textContent, onclick() {
    // The button goes with its message, and would take the keyboard's focus along.
    (wanted.channel === "commit" ? byId("commit") : document.querySelector("#channel :checked")).focus();
    act(action);
  }});
}

const shelfOf = (folder, {variant, project}) => `${folder}${variant && `${variant}/`}${project}/`;
const isOf = (offer, wheel) => offer.spelling === wheel.spelling && offer.commit === commitOf(wheel);

// The wheels that the offers stand for, newest first, yanked ones too.
async function wheelsOf(offers, folder) {
  const shelf = shelfOf(folder, offers[0]), listed = await readWheels(shelf, index.systems);
  const wheels = listed.filter(wheel => (wheel.label || offers[0].variant !== index.auto) && offers.some(offer => !offer.spelling || isOf(offer, wheel)));
  if (!wheels.length) throw new DeadEnd("This build is no longer listed. Reload this page, or ", link(folder, "see what is."));
  return wheels;
}

// The presets are the commonest machine, and the newest build's newest Python of the usual kind.
// A yanked machine stays a choice, or its reader would get another's command without a word.
function narrowWheels(choices, wheels, shelf) {
  const isCommon = wheel => wheel.platform.includes("Linux x86_64"), isUsual = wheel => /^\d.*[^t]$/.test(wheel.python);
  const isSameBuild = (a, b) => commitOf(a) === commitOf(b) && versionOf(a.spelling).name === versionOf(b.spelling).name;
  const describe = own => [undefined, own.every(wheel => wheel.yanked) && "yanked"];
  const own = choices.narrow("platform", [...wheels].sort((a, b) => isCommon(b) - isCommon(a) || inOrder(a.platform, b.platform)), {describe});
  const newest = own.find(wheel => !wheel.yanked) ?? own[0];
  own.sort((a, b) => isUsual(b) - isUsual(a) || inOrder(b.python, a.python));
  const [chosen] = choices.narrow("python", own, {describe, preset: own.find(wheel => isSameBuild(wheel, newest) && wheel.yanked === newest.yanked)});
  const fitting = wheels.filter(wheel => !wheel.yanked && runsOnPlatform(wheel.platform, chosen.platform) && runsOnPython(wheel.python, chosen.python));
  if (!fitting.length) throw new DeadEnd(`The wheel for ${chosen.platform} is yanked: `, ...prose(chosen.yanked), " ", link(shelf, "Its page says why."));
  const best = fitting.filter(wheel => isSameBuild(wheel, fitting[0]));
  const closest = best.filter(wheel => wheel.platform === chosen.platform && wheel.python === chosen.python);
  return closest.length ? closest : best;
}

// An excluded build gets a command only when the reader insists.
async function warn(choices, channel, offer, pages) {
  const isOurs = ({commit, project, variants}) =>
    commit === offer.commit && (variants ?? [offer.variant]).includes(offer.variant) && (!project || project === offer.project || !index.projects.includes(project));
  const alerts = pages.flatMap(page => page?._alerts ?? []).filter(isOurs), isPicked = channel === "commit" || wanted.build;
  const ranges = isPicked ? (await readJson("builds/index.json"))?.excluded_versions ?? [] : [];
  const exclusions = [
    ...alerts.filter(alert => isPicked && alert.kind === "excluded").map(alert => alert.text),
    ...rangesTaking(ranges, offer.full, [offer.project]).map(range => `It is excluded ${aboutRange(range)}`),
  ];
  choices.notes.push(...unique([...exclusions, ...alerts.map(alert => alert.text)]).map(prose));
  if (exclusions.length && !wanted.anyway) throw new DeadEnd("This build is excluded. ", button("Install it anyway", () => wanted.anyway = "yes"));
  if (exclusions.length) choices.lasting.anyway = "yes";
}

function fill(line, words) {
  const quoted = word => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "%27")}'`;
  return line.replace(/\b[A-Z]+\b/g, name => quoted(words[name]));
}

async function pick(choices) {
  const {channel, offers, folder} = await pickOffers(choices), [{project, variant}] = offers, isAuto = variant === index.auto;
  let wheels = narrowWheels(choices, await wheelsOf(offers, folder), shelfOf(folder, offers[0]));
  if (!isAuto) wheels = choices.narrow("file", wheels.map(wheel => ({...wheel, file: wheel.filename})), {fewestShown: 2});
  // A nightly is installed from its commit, which keeps it when nightly moves on.
  const home = channel === "nightly" ? `${commitOf(wheels[0])}/` : folder;
  const [page, listed, own] = await Promise.all([frontPage(home), readWheels(shelfOf(home, offers[0]), index.systems), readJson(`${folder}index.json`)]);
  const offer = page?.offers.find(each => each.project === project && each.variant === variant && isOf(each, wheels[0]));
  wheels = listed.filter(each => wheels.some(({filename, spelling}) => each.filename === filename && spelling === offer?.spelling));
  if (!wheels.length) throw new DeadEnd("This build is still being listed. ", button("Try again", () => replies.clear()));
  const [wheel] = wheels, {platform, python} = wheel;
  if (channel === "nightly") Object.assign(choices.lasting, {build: offer.commit, version: offer.version, platform, python});
  if (!choices.rows.has("file")) delete choices.lasting.file;
  await warn(choices, channel, offer, [page, own]);
  if (isAuto) choices.notes.push(["uv picks one of these wheels for your machine. That is a preview, and pip cannot do it yet."]);
  const line = index.commands[isAuto ? variant : offer.command][choices.choose("installer", isAuto ? [["uv"]] : [["uv"], ["pip"]])];
  // Given a version, uv might prefer another of its wheels, even a yanked one.
  const hasRival = !isAuto && listed.some(each => each !== wheel && versionOf(each.spelling).full === offer.full && overlap(each, wheel));
  const pin = `${project}${offer.full.includes("+") ? "==" : "==="}${offer.full}`, url = ADDRESS + wheel.path;
  const command = fill(line, {PROJECT: project, PIN: hasRival ? url : pin, WHEEL: url, INDEX: `${ADDRESS}${home}${variant && `${variant}/`}`});
  return {command, parts: wheels.flatMap(aboutWheel)};
}

function aboutWheel({filename, path, size, hashes, "upload-time": time}) {
  const facts = [size && sizeLabel(size), `${time.slice(0, 16).replace("T", " ")} UTC`].filter(Boolean);
  const about = make("small", {textContent: facts.join(" · ")});
  if (hashes.sha256) about.append(" · SHA-256 ", make("samp", {textContent: hashes.sha256}));
  return [link(path, filename), about];
}

function show({command = "", parts}) {
  byId("command").textContent = command;
  byId("command").nextSibling.textContent = "Copy";
  byId("status").replaceChildren(...parts);
}

async function update(isByReader) {
  const choices = latest = new Choices();
  // Meanwhile there is no command, so that the last one cannot be copied for these choices.
  byId("picker").ariaBusy = "true";
  show({parts: ["Looking for its wheels…"]});
  const outcome = await pick(choices).catch(error => error instanceof DeadEnd ? error :
    new DeadEnd(`The index could not be read (${error.message}). `, button("Try again", () => replies.clear())));
  if (choices !== latest) return;
  (drawn = choices).draw();
  show(outcome);
  byId("all-releases").hidden = listsAll || choices.lasting.channel !== "release";
  byId("result").hidden = !outcome.command;
  byId("notes").replaceChildren(...choices.notes.map(notice));
  byId("picker").ariaBusy = "false";
  if (isByReader) choices.putInAddress();
}

// Each change is a step that Back returns from. All of one search's keys are one step.
function act(change, isKey = false) {
  const before = JSON.stringify(wanted);
  change();
  if (before !== JSON.stringify(wanted) && !(isKey && isTyping)) history.pushState(wanted, "");
  isTyping = isKey;
  update(true);
}

// A click, since taking the choice that stands in for a missing one changes no input.
byId("picker").onclick = ({target}) => { if (target.type === "radio") act(() => want(target.name, target.value, drawn)); };
byId("commit").oninput = ({target}) => act(() => want("commit", target.value, drawn), true);
// Enter asks again: the commit may have been built since.
byId("picker").onsubmit = event => { event.preventDefault(); act(() => replies.clear()); };
byId("all-releases").append(button("Show older releases and pre-releases", () => listsAll = true));
onpopstate = () => { isTyping = false; recall(); update(false); };
recall();
byId("picker").hidden = false;
update(false);
