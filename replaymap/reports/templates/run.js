const $ = (selector) => document.querySelector(selector);
const BANDS = [
  { under: 500, colour: "--green", name: "under 500 m" },
  { under: 25e3, colour: "--blue", name: "under 25 km" },
  { under: 750e3, colour: "--orange", name: "under 750 km" },
  { under: Infinity, colour: "--red", name: "farther" },
  { colour: "--grey", name: "no position" },
];
const TAG_COLOURS = { recorded: "--green", simulated: "--blue", miss: "--orange" };
const ROLES = { system: "Instructions", user: "Shown", assistant: "Model" };
const ROWS_AT_A_TIME = 100;

const bandOf = (row) => BANDS.find((band) => (row.error_m ?? NaN) < band.under) ?? BANDS.at(-1);
const byError = (one, other) => (one.error_m ?? 1e9) - (other.error_m ?? 1e9);
const position = (point) => point && `${point.lat.toFixed(4)}, ${point.lon.toFixed(4)}`;
const badge = (text, colour) => el("span", { className: "badge", style: `--colour: var(${colour})` }, text);
const errorBadge = (row) => badge(row.error_m === null ? "none" : distance(row.error_m), bandOf(row).colour);

function distance(metres) {
  if (metres < 1000) return `${Math.round(metres)} m`;
  return `${(metres / 1000).toLocaleString("en", { maximumFractionDigits: metres < 1e5 ? 1 : 0 })} km`;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

function drawCurves() {
  const [width, height, left, right, top, bottom] = [620, 330, 42, 600, 34, 304];
  const span = Math.log(DATA.curve_m.at(-1) / DATA.curve_m[0]);
  const x = (metres) => left + ((right - left) * Math.log(metres / DATA.curve_m[0])) / span;
  const y = (percent) => bottom - ((bottom - top) * percent) / 100;
  const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--line)" });
  const curves = Object.entries(DATA.curves), colours = ["--accent", "--green", "--purple"];
  const keys = curves.map((_, at) =>
    svg("text", { x: left + 150 * at, y: 14, style: `fill: var(${colours[at]}); font-weight: 600` }));
  const cursor = svg("line", { y1: top, y2: bottom, stroke: "var(--muted)", visibility: "hidden" });
  const where = svg("text", { x: right, y: 14, "text-anchor": "end" });
  const chart = svg("svg", { id: "curve", viewBox: `0 0 ${width} ${height}`, role: "img" },
    [0, 25, 50, 75, 100].flatMap((percent) => [
      rule(left, y(percent), right, y(percent)),
      svg("text", { x: left - 6, y: y(percent) + 4, "text-anchor": "end" }, `${percent}%`)]),
    [10, 100, 500, 2e3, 25e3, 750e3, 1e7].flatMap((metres) => [
      rule(x(metres), top, x(metres), bottom),
      svg("text", { x: x(metres), y: bottom + 18, "text-anchor": "middle" }, distance(metres))]),
    curves.map(([, shares], at) => svg("polyline", {
      points: shares.map((share, step) => `${x(DATA.curve_m[step])},${y(share)}`).join(" "),
      fill: "none", stroke: `var(${colours[at]})`, "stroke-width": 2.5, "stroke-linejoin": "round",
    })).reverse(),
    keys, cursor, where);
  const readOut = (step) => {
    const metres = DATA.curve_m[step];
    curves.forEach(([name, shares], at) => (keys[at].textContent = `● ${name}${metres ? ` ${shares[step]}%` : ""}`));
    where.textContent = metres ? `within ${distance(metres)}` : "";
    cursor.setAttribute("visibility", metres ? "visible" : "hidden");
    cursor.setAttribute("transform", `translate(${metres ? x(metres) : 0})`);
  };
  chart.onpointermove = ({ offsetX }) =>
    readOut(Math.round((((offsetX * width) / chart.clientWidth - left) / (right - left)) * (DATA.curve_m.length - 1)));
  chart.onpointerleave = () => readOut();
  readOut();
  $("#chart").append(chart);
}

function messageView({ role, text, pictures = [], tags = [] }) {
  const heading = el("h3", {}, ROLES[role]), words = el("pre", {}, DATA.texts[text].trim());
  if (role === "system")
    return el("div", { className: "message" }, el("details", {}, el("summary", { className: "muted" }, ROLES[role]), words));
  return el("div", { className: `message ${role}` },
    el("div", { className: "toolbar" }, heading, tags.map((tag) => badge(tag, TAG_COLOURS[tag] ?? "--red"))),
    pictures.map((at) => el("img", { src: DATA.pictures[at], alt: "A picture that the model was shown" })),
    words);
}

function pick(row) {
  picked?.line?.classList.remove("picked");
  (picked = row).line?.classList.add("picked");
  map.pick(row.markers[0]);
  const facts = { label: position(row.truth), guess: position(row.guess), ...row.columns };
  $("#episode").replaceChildren(
    el("h2", {}, row.label || row.task),
    el("div", { className: "toolbar" }, errorBadge(row), badge(row.stop, "--grey"),
      Object.entries(row.levels).map(([level, right]) => badge(`${right ? "✓" : "✗"} ${level}`, right ? "--green" : "--red"))),
    el("p", { className: "muted" },
      Object.entries(facts).filter(([, text]) => text).map((pair) => pair.join(" ")).join(" · ")),
    ...row.messages.map(messageView));
  $("#episode").scrollTop = 0;
}

function lineOf(row) {
  const open = () => {
    pick(row);
    map.fit(row.markers);
  };
  const name = row.sample === 0 ? row.task : `${row.task} · ${row.sample === null ? "verifier" : row.sample + 1}`;
  return (row.line ??= el("tr",
    { tabIndex: 0, className: row === picked ? "picked" : "", onclick: open, onkeydown: ({ key }) => key === "Enter" && open() },
    el("td", { className: "muted", title: name }, name),
    el("td", {}, row.label || position(row.truth)),
    el("td", {}, row.answer || position(row.guess) || el("span", { className: "muted" }, row.stop)),
    el("td", { className: "number" }, errorBadge(row))));
}

function markersOf(row) {
  const radius = DATA.rows.length > 400 ? 3.5 : 4.5;
  const shared = { radius, colour: bandOf(row).colour, title: row.label || row.task, onClick: () => pick(row) };
  return [
    row.truth && { ...shared, ...row.truth, to: row.guess },
    row.guess && { ...shared, ...row.guess, hollow: true, radius: radius - 1 },
  ].filter(Boolean);
}

function listMore() {
  const body = $("#list tbody"), listed = body.childElementCount;
  body.append(...shown.slice(listed, listed + ROWS_AT_A_TIME).map(lineOf));
}

function refresh() {
  const sought = $("#filter").value.trim().toLowerCase(), order = Number($("#order").value);
  const has = (text) => text.toLowerCase().includes(sought);
  const hits = sought ? DATA.texts.map(has) : [];
  const matches = (row) =>
    [row.task, row.label, row.answer, row.stop, ...Object.values(row.columns)].some(has) ||
    row.messages.some(({ text, tags = [] }) => hits[text] || tags.includes(sought));
  shown = DATA.rows.filter((row) => !bandOf(row).hidden && (!sought || matches(row)));
  shown.sort((one, other) => order * byError(one, other));
  $("#count").textContent = `${shown.length.toLocaleString("en")} of ${DATA.rows.length.toLocaleString("en")}`;
  $("#list tbody").replaceChildren();
  $("#list").scrollTop = 0;
  listMore();
  // Labels lie over guesses, and the far misses, which one looks for, over the hits.
  const markers = [...shown].sort(byError).flatMap((row) => row.markers);
  map.show(markers.sort((one, other) => !one.hollow - !other.hollow));
}

const map = new GeoMap($("#map"));
let picked, shown;
for (const row of DATA.rows) row.markers = markersOf(row);
for (const band of BANDS) {
  const count = DATA.rows.filter((row) => bandOf(row) === band).length;
  const toggle = ({ target }) => {
    band.hidden = !target.checked;
    refresh();
  };
  const box = el("input", { type: "checkbox", checked: true, onchange: toggle, style: `accent-color: var(${band.colour})` });
  if (count) $("#legend").append(el("label", {}, box, badge(`${band.name}: ${count.toLocaleString("en")}`, band.colour)));
}
$("#filter").oninput = $("#order").onchange = refresh;
$("#list").onscroll = ({ target }) => target.scrollTop + 2 * target.clientHeight > target.scrollHeight && listMore();
drawCurves();
refresh();
map.fit(DATA.rows.map((row) => row.truth ?? row.guess).filter(Boolean));
pick(DATA.rows[0]);
