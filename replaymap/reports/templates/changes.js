const KIND_COLOURS = {
  removed: "red", closed: "pink", moved: "orange", renamed: "purple", added: "green",
  recategorised: "teal", address: "blue", imagery: "yellow", content: "yellow",
  schema: "pink", rank: "grey", reissued: "grey",
};

const kindBadge = (kind) => badge(kind, KIND_COLOURS[kind]);
const kindsOf = (row) => [...new Set(row.changes.map(({ kind }) => kind))];
const kindMenu = $("#kind"), tableMenu = $("#table");
/** The change that stands for a row: one of the chosen kind, or else the most severe. */
const mainOf = (row) => row.changes.find(({ kind }) => !kindMenu.value || kind === kindMenu.value);

function fillMenu(menu, names, has) {
  for (const name of names) {
    const rows = DATA.rows.filter((row) => has(row, name)).length;
    if (rows) menu.append(new Option(`${name} (${count(rows)})`, name));
  }
}

function rowLayers(row) {
  const { point, kind } = mainOf(row), move = row.changes.find(({ moved_to }) => moved_to);
  if (!move) return point ? [pin(point, KIND_COLOURS[kind], kind)] : [];
  const [before, after] = DATA.sides;
  return [dashes([move.point, move.moved_to]), pin(move.point, "grey", before), pin(move.moved_to, "orange", after, "bottom")];
}

const sideBySide = (contents) =>
  el("div", { className: "sides" }, contents.map((content, at) => el("div", {}, el("h3", {}, DATA.sides[at]), content)));

function resultList(results, row) {
  if (!results.length) return el("p", { className: "muted" }, "No results");
  return el("ol", {}, results.map(({ key, label, summary, address }) =>
    el("li", { className: key === row.id ? "selected" : "" },
      label, " ", el("span", { className: "muted" }, summary), el("small", {}, address))));
}

function rowDetail({ images, requests = [], request_count, ...row }) {
  const section = (...children) => el("div", { className: "change stack" }, ...children);
  return [
    explorer.heading(row.label, [row.address, row.id, request_count > 1 && `in ${request_count} requests`].filter(Boolean).join(" · ")),
    ...row.changes.map(({ kind, before, after, distance_m, text }) =>
      section(toolbar(kindBadge(kind), distance_m && text), sideBySide([before || "–", after || "–"]))),
    images && section(sideBySide(images.map((src, at) => (src ? enlargeable(src, DATA.sides[at]) : "No image")))),
    ...requests.map((at) => DATA.requests[at]).map(({ asked, answers }) =>
      section(el("code", {}, asked), answers.flat().length > 0 && sideBySide(answers.map((results) => resultList(results, row))))),
  ];
}

const explorer = new Explorer(DATA.rows, {
  arrange: (rows) => rows.filter((row) => mainOf(row) && (!tableMenu.value || row.table === tableMenu.value)),
  text: (row) => [fold([row.id, row.label, row.address, ...row.changes.flatMap(({ before, after }) => [before, after])].join("\n"))],
  row: (row) => ({ title: row.label, remark: [row.table !== "places" && row.table, mainOf(row).text].filter(Boolean).join(" · "), badges: kindBadge(mainOf(row).kind) }),
  dot: (row) => ({ point: mainOf(row).point, colour: KIND_COLOURS[mainOf(row).kind] }),
  layers: rowLayers,
  detail: rowDetail,
});
fillMenu(kindMenu, Object.keys(KIND_COLOURS), (row, kind) => kindsOf(row).includes(kind));
fillMenu(tableMenu, new Set(DATA.rows.map(({ table }) => table)), (row, table) => row.table === table);
tableMenu.hidden = tableMenu.length < 3;
$("#legend").append(...[...kindMenu.options].slice(1).map(({ value }) => el("span", {}, swatch(KIND_COLOURS[value]), value)));
explorer.start();
