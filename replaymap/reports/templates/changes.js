const COLOURS = {
  removed: "--red", closed: "--pink", moved: "--orange", renamed: "--purple", added: "--green",
  recategorised: "--teal", address: "--blue", imagery: "--yellow", content: "--yellow",
  schema: "--pink", rank: "--grey",
};
const MOST_LINES = 500;
const MOST_LABELS = 10;

const map = new GeoMap(document.getElementById("map"));
const search = document.getElementById("search");
const chosenKinds = new Set();
let picked;

const colourOf = (kind) => `--colour: var(${COLOURS[kind]})`;
const badge = (kind) => el("span", { className: "badge", style: colourOf(kind) }, kind);
const kindsOf = (row) => [...new Set(row.changes.map((change) => change.kind))];
const isChosen = (change) => !chosenKinds.size || chosenKinds.has(change.kind);
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

for (const row of DATA.rows)
  row.text = plain([row.key, row.label, ...row.changes.flatMap((one) => [one.before, one.after])].join(" "));

function kindButton(kind) {
  const count = DATA.rows.filter((row) => kindsOf(row).includes(kind)).length;
  const onclick = () => {
    if (!chosenKinds.delete(kind)) chosenKinds.add(kind);
    filter();
  };
  const properties = { className: "badge kind", style: colourOf(kind), value: kind, onclick };
  return count ? [el("button", properties, `${kind} ${count.toLocaleString("en")}`)] : [];
}

function markersOf(row, labelled) {
  const change = row.changes.find(isChosen), to = row.changes.find((one) => one.moved_to)?.moved_to;
  if (!change.point) return [];
  const marker = { colour: COLOURS[change.kind], title: row.label, onClick: () => pick(row) };
  row.marker = { ...marker, ...change.point, to, hollow: Boolean(to), label: labelled && row.label };
  return to ? [{ ...marker, ...to }, row.marker] : [row.marker];
}

function lineOf(row) {
  const onclick = () => pick(row, { reveal: true });
  const onkeydown = (event) => event.key === "Enter" && onclick();
  return (row.line = el("tr", { tabIndex: 0, onclick, onkeydown },
    el("td", {}, kindsOf(row).map(badge)),
    el("td", {}, row.label),
    el("td", { className: "muted" }, row.changes.find(isChosen).text)));
}

function filter() {
  const text = plain(search.value.trim());
  const rows = DATA.rows.filter((row) => row.changes.some(isChosen) && row.text.includes(text));
  for (const button of document.querySelectorAll(".kind"))
    button.ariaPressed = chosenKinds.size ? String(chosenKinds.has(button.value)) : null;
  const listed = rows.length > MOST_LINES ? `, the first ${MOST_LINES} listed` : "";
  document.getElementById("count").textContent = `${rows.length} of ${DATA.rows.length}${listed}`;
  document.querySelector("#list tbody").replaceChildren(...rows.slice(0, MOST_LINES).map(lineOf));
  // Reversed, so that the gravest lie on top.
  map.show(rows.flatMap((row) => markersOf(row, rows.length <= MOST_LABELS)).reverse());
  pick(rows.includes(picked) ? picked : rows[0]);
}

function pick(row, { reveal = false } = {}) {
  picked?.line?.classList.remove("picked");
  picked = row;
  map.pick(row?.marker);
  const detail = document.getElementById("detail");
  detail.hidden = !row;
  if (!row) return;
  detail.replaceChildren(...detailOf(row));
  row.line?.classList.add("picked");
  if (reveal && row.marker) {
    const [x, y] = map.pixel(row.marker);
    if (x < 0 || x > map.width || y < 0 || y > map.height) map.fit([row.marker, row.marker.to ?? row.marker]);
  } else if (row.line) {
    const list = document.getElementById("list");
    list.scrollTop = row.line.offsetTop - list.clientHeight / 2;
  }
}

function sideBySide(contents) {
  return el("div", { className: "sides" },
    contents.map((content, at) => el("div", {}, el("h3", {}, DATA.sides[at]), content)));
}

function resultsOf(results, row) {
  if (!results.length) return el("p", { className: "muted" }, "No results");
  return el("ol", {}, results.map(({ key, label, summary, address }) =>
    el("li", { className: key === row.key ? "picked" : "" },
      label, " ", el("span", { className: "muted" }, summary), el("small", { className: "muted" }, address))));
}

function* detailOf(row) {
  const seen = row.seenIn > 1 ? ` · in ${row.seenIn} requests` : "";
  yield el("div", {}, el("h2", {}, row.label), el("code", { className: "muted" }, row.key + seen));
  yield el("table", {},
    el("tr", {}, ["", ...DATA.sides].map((side) => el("th", {}, side))),
    row.changes.map(({ kind, before, after, distance_m, text }) =>
      el("tr", {}, el("td", {}, badge(kind)), el("td", {}, before ?? "–"),
        el("td", {}, after ?? "–", distance_m && ` (${text})`))));
  if (Object.hasOwn(DATA.pictures, row.key))
    yield sideBySide(DATA.pictures[row.key].map((src, at) => (src ? el("img", { src, alt: DATA.sides[at] }) : "No picture")));
  for (const { asked, answers } of row.requests.map((at) => DATA.requests[at]))
    yield el("div", {}, el("code", {}, asked),
      answers.flat().length > 0 && sideBySide(answers.map((results) => resultsOf(results, row))));
}

document.getElementById("kinds").append(...Object.keys(COLOURS).flatMap(kindButton));
search.oninput = filter;
filter();
map.fit();
