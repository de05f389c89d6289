const ROWS_PER_PAGE = 50;
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", "’": "'" };

/** Text as a search compares it: in lower case, and without accents. */
const fold = (text) =>
  text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[øłđıßæœ’]/g, (letter) => PLAIN_LETTERS[letter]);

const positionsIn = (group) => group.getLayers().flatMap((layer) => layer.getLatLng?.() ?? []);

/**
 * A list, a map and a detail view that always show the same selected item.
 * The selection, the search and each <select> are kept in the URL's fragment.
 *
 * `view` says how to show an item, which has an `id`:
 *   arrange(items)  filters and sorts by the page's own <select>s
 *   text(item)      what a search looks through, as a list of folded strings
 *   row(item)       { title, remark, badges }, for the list
 *   dot(item)       { point, colour }, for the map
 *   layers(item)    Leaflet layers for the selected item, which the map then fits
 *   detail(item)    elements
 */
class Explorer {
  constructor(items, view) {
    Object.assign(this, { items, view, map: createMap($("#map")) });
    // One canvas draws every item's dot, and fades while the map is on the selected item.
    this.dotPane = this.map.createPane("dots");
    this.dotPane.style.zIndex = 380;
    this.renderer = L.canvas({ pane: "dots", tolerance: 4 });
    this.dots = L.layerGroup().addTo(this.map);
    this.highlight = L.layerGroup().addTo(this.map);
    this.controls = [...document.querySelectorAll("#search, #explorer select")];
    for (const control of this.controls) control.oninput = () => this.refresh();
    $("#previous").onclick = () => this.open(this.listed[this.pageStart - ROWS_PER_PAGE]);
    $("#next").onclick = () => this.open(this.listed[this.pageStart + ROWS_PER_PAGE]);
    $("#list").onkeydown = (event) => this.moveBy({ ArrowUp: -1, ArrowDown: 1 }[event.key], event);
    this.map.on("tooltipopen", ({ tooltip }) => (tooltip.getElement().onclick = () => fitPoints(this.map, [tooltip.getLatLng()])));
    addButton(this.map, "Show all", () => this.fitAll());
  }

  /** Call it once the <select>s have their options. */
  start() {
    this.defaults = this.controls.map((control) => control.value);
    addEventListener("hashchange", () => this.restore());
    this.restore();
  }

  /** Shows what the URL asks for, or else everything. */
  restore() {
    const state = new URLSearchParams(location.hash.slice(1));
    this.controls.forEach((control, at) => (control.value = state.get(control.id) ?? this.defaults[at]));
    this.filter();
    const item = this.listed.find(({ id }) => id === state.get("id"));
    this.select(item ?? this.listed[0]);
    item ? this.fitSelected() : this.fitAll();
    if (item) $("#explorer").scrollIntoView();
  }

  refresh() {
    this.filter();
    this.select(this.listed[0]);
    this.listed.length === 1 ? this.fitSelected() : this.fitAll();
    this.remember();
  }

  filter() {
    const words = fold($("#search").value).split(/\s+/).filter(Boolean);
    const has = (item, word) => (item.searched ??= this.view.text(item)).some((text) => text.includes(word));
    const found = this.items.filter((item) => words.every((word) => has(item, word)));
    this.listed = this.view.arrange?.(found) ?? found;
    this.dots.clearLayers();
    const { renderer } = this, colours = {}, radius = this.listed.length > 1000 ? 3 : 4.5;
    for (const item of this.listed.toReversed()) {
      const { point, colour } = this.view.dot(item);
      if (point) dot(point, (colours[colour] ??= cssColour(colour)), { radius, renderer }).on("click", () => this.open(item)).addTo(this.dots);
    }
  }

  /** Selects an item as a click on it does. */
  open(item) {
    this.select(item);
    this.fitSelected();
    this.remember();
  }

  select(item) {
    this.selected = item;
    const at = Math.max(0, this.listed.indexOf(item)), start = (this.pageStart = at - (at % ROWS_PER_PAGE));
    const page = this.listed.slice(start, start + ROWS_PER_PAGE), list = $("#list");
    const hadFocus = list.contains(document.activeElement);
    list.replaceChildren(...page.map((one) => this.rowOf(one)));
    const row = list.children[at - start];
    if (row) list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
    if (hadFocus) row.focus({ preventScroll: true });
    const inAll = this.listed.length < this.items.length ? ` (${count(this.items.length)} in all)` : "";
    $("#count").textContent = item ? `${count(start + 1)}–${count(start + page.length)} of ${count(this.listed.length)}${inAll}` : "Nothing matches.";
    $("#previous").disabled = !start;
    $("#next").disabled = start + ROWS_PER_PAGE >= this.listed.length;
    this.highlight.clearLayers();
    for (const layer of item ? this.view.layers(item) : []) this.highlight.addLayer(layer);
    $("#detail").replaceChildren(...(item ? this.view.detail(item).filter(Boolean) : []));
  }

  rowOf(item) {
    const { title, remark, badges } = this.view.row(item);
    const onclick = () => {
      this.open(item);
      $("#map").scrollIntoView({ block: "nearest" });
    };
    return el("button", { className: "row", ariaCurrent: item === this.selected, onclick },
      el("span", {}, title, el("small", {}, remark)), el("span", {}, badges));
  }

  moveBy(step, event) {
    const item = this.listed[this.listed.indexOf(this.selected) + step];
    if (step) event.preventDefault();
    if (item) this.open(item);
  }

  fitSelected() {
    const points = positionsIn(this.highlight);
    if (!points.length) return this.fitAll();
    this.dotPane.style.opacity = 0.25;
    fitPoints(this.map, points);
  }

  fitAll() {
    this.dotPane.style.opacity = 1;
    fitPoints(this.map, [...withoutOutliers(positionsIn(this.dots)), ...positionsIn(this.highlight)]);
  }

  /** The URL's fragment for the present state. */
  link() {
    const state = this.controls.filter(({ value }, at) => value !== this.defaults[at]).map(({ id, value }) => [id, value]);
    return `#${new URLSearchParams(this.selected ? [["id", this.selected.id], ...state] : state)}`;
  }

  remember() {
    history.replaceState(null, "", this.link());
  }

  heading(title, remark) {
    const link = el("a", { href: this.link(), id: "link" }, "Link");
    return el("div", {}, el("h2", { style: "margin: 0" }, title), el("small", {}, remark, " · ", link));
  }
}
