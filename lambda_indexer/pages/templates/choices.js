// The picker's rows of choices. What the reader wants is kept in the history, and in the address.
const rows = [...document.querySelectorAll("[role=radiogroup]")];
let wanted;

function recall() {
  wanted = history.state ?? Object.fromEntries(new URLSearchParams(location.search));
  if (wanted.commit) wanted.channel ??= "commit";
  byId("commit").value = wanted.commit ?? "";
}

// A choice takes the rows above it as they are shown, whatever was wanted of them before.
function want(name, value, shown) {
  const names = rows.map(row => row.id);
  for (const above of names.slice(0, Math.max(names.indexOf(name), 0)).filter(each => shown.rows.has(each))) {
    wanted[above] = shown.rows.get(above).chosen;
  }
  const dropped = {commit: ["version", "build"], channel: ["version", "commit", "build"], project: ["version", "build"]}[name] ?? [];
  if (name !== "installer") for (const each of [...dropped, "file", "anyway"]) delete wanted[each];
  if (name === "commit") wanted.channel = "commit";
  if (name === "commit" && queryOf(value).version?.local) delete wanted.variant;
  if (name === "channel") byId("commit").value = "";
  wanted[name] = value;
}

// One pass through the rows, from the top.
class Choices {
  wanted = {...wanted};
  rows = new Map();
  notes = [];
  // What the address must say to give the same command later.
  lasting = {};

  // `options` are [value, text, hint], and the preset is one of them. Returns the chosen value.
  choose(name, options, fewestShown = 1, preset = options[0]) {
    const asked = this.wanted[name], chosen = options.find(([value]) => value === asked) ?? preset;
    if (asked !== undefined && chosen[0] !== asked) {
      this.notes.push([`The ${name} “${asked || "default"}” is not on offer here, so this is for ${chosen[1] ?? chosen[0]}.`]);
    }
    if (options.length >= fewestShown) this.rows.set(name, {options, chosen: chosen[0]});
    return this.lasting[name] = chosen[0];
  }

  // Offers the values that the items have under this name, and returns the items of the chosen one.
  narrow(name, items, {describe = () => [], fewestShown, preset = items[0]} = {}) {
    const having = value => items.filter(item => item[name] === value);
    const options = unique(items.map(item => item[name])).map(value => [value, ...describe(having(value))]);
    return having(this.choose(name, options, fewestShown, options.find(([value]) => value === preset[name])));
  }

  draw() {
    for (const row of rows) {
      const {options = [], chosen} = this.rows.get(row.id) ?? {}, signature = JSON.stringify(options);
      row.hidden = !options.length;
      // Rebuilding an unchanged row would take the keyboard's focus from it.
      if (row.dataset.options !== signature) {
        row.dataset.options = signature;
        row.children[1].replaceChildren(...options.map(([value, text, hint]) => {
          const label = make("label");
          label.append(make("input", {type: "radio", name: row.id, value}), text ?? value);
          if (hint) label.append(make("small", {textContent: hint}));
          return label;
        }));
      }
      for (const input of row.querySelectorAll("input")) input.checked = input.value === chosen;
    }
  }

  putInAddress() {
    history.replaceState(wanted, "", `?${new URLSearchParams(this.lasting)}`);
  }
}
