const $ = (selector) => document.querySelector(selector);
const DATA = JSON.parse($("#data").textContent);

/** An element. Strings among its children become text, never markup. */
function el(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter(Boolean).flatMap(breakable));
  return node;
}

/** Lets a long URL or path wrap at its punctuation, and not in a word. */
function breakable(child) {
  if (typeof child !== "string") return child;
  return child.split(/(?<=\S{12}[/&=_:])(?=\S)/).flatMap((part, at) => (at ? [document.createElement("wbr"), part] : part));
}

/** A colour is the name of a variable in style.css, such as "red". */
const cssColour = (colour) => getComputedStyle(document.body).getPropertyValue(`--${colour}`);
const badge = (text, colour = "grey") => el("span", { className: "badge", style: `--colour: var(--${colour})` }, text);
const swatch = (colour) => el("span", { className: "swatch", style: `--colour: var(--${colour})` });
const toolbar = (...children) => el("div", { className: "toolbar" }, ...children);
const count = (number) => number.toLocaleString("en");
const position = (point) => point && `${point.lat.toFixed(4)}, ${point.lon.toFixed(4)}`;

function distance(metres) {
  if (metres < 1000) return `${Math.round(metres)} m`;
  return `${(metres / 1000).toLocaleString("en", { maximumFractionDigits: metres < 1e5 ? 1 : 0 })} km`;
}

/** An image that fills the window when it is clicked. */
function enlargeable(src, alt) {
  const onclick = () => {
    const dialog = el("dialog", { onclick: () => dialog.close(), onclose: () => dialog.remove() }, el("img", { src, alt }));
    document.body.append(dialog);
    dialog.showModal();
  };
  return el("button", { className: "enlargeable", title: "Enlarge", onclick }, el("img", { src, alt }));
}
