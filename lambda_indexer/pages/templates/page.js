// Runs on every page. It has no less-than sign, which a simple HTML parser would take for a tag.
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
// The index's address, without any token that the page was opened with.
let ROOT = new URL(document.documentElement.dataset.root, location.origin + location.pathname).href;
for (const button of document.querySelectorAll("[formaction]")) {
  button.replaceWith(make("a", {href: button.getAttribute("formaction"), textContent: button.textContent}));
}
for (const code of document.querySelectorAll(".run code")) {
  // It lands between single quotes in a shell.
  code.textContent = code.textContent.replaceAll("\x3cindex-url>/", () => ROOT.replaceAll("'", "%27"));
  const button = make("button", {type: "button", textContent: "Copy"});
  button.onclick = () => {
    getSelection().selectAllChildren(code);
    // Unlike the clipboard API, this works on plain http too.
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => button.textContent = "Copy", 1500);
  };
  code.after(button);
}
