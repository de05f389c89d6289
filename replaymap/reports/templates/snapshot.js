const LAYER_COLOURS = ["blue", "orange", "green", "purple", "pink", "teal", "yellow", "red"];

function showCoverage() {
  const map = createMap($("#coverage"));
  const hasLocalLayer = DATA.layers.some(({ worldwide }) => !worldwide);
  const toggles = DATA.layers.map(({ name, count: rows, rings, worldwide }, at) => {
    const colour = cssColour(LAYER_COLOURS[at % LAYER_COLOURS.length]);
    // Later layers get thinner lines, so that outlines which coincide all show.
    const weight = worldwide ? 0.5 : Math.min(7, 1.5 + 2 * DATA.layers.slice(at + 1).filter((one) => !one.worldwide).length);
    const look = { color: colour, weight, fillOpacity: worldwide ? 0.2 : 0.04, smoothFactor: 0, interactive: false };
    const outline = L.polygon(rings.map((ring) => decodePolyline(ring)), look);
    const box = el("input", { type: "checkbox", style: `accent-color: ${colour}`, onchange: () => show(box.checked) });
    const show = (isShown) => ((box.checked = isShown) ? outline.addTo(map) : outline.remove());
    $("#layers").append(el("label", {}, box, `${name} (${count(rows)})`));
    return { name, show };
  });
  // A town's footprint is too small to see on a map of the world.
  const pins = L.layerGroup(DATA.areas.filter(({ name }) => hasLocalLayer && name !== "Worldwide").map((area) =>
    dot(boundsOf(area).getCenter(), cssColour("ink")).bindTooltip(el("span", {}, area.name)).on("click", () => area.row.click())));
  map.on("moveend", () => (map.getZoom() < 6 ? pins.addTo(map) : pins.remove()));
  for (const area of DATA.areas) {
    const onclick = () => {
      for (const other of DATA.areas) other.row.ariaCurrent = other === area;
      for (const { name, show } of toggles) show(name in area.counts);
      map.fitBounds(boundsOf(area), { padding: [24, 24], maxZoom: 16, animate: false });
    };
    const contents = Object.entries(area.counts).map(([name, rows]) => el("small", {}, `${count(rows)} ${name}`));
    $("#areas").append((area.row = el("button", { className: "row", onclick }, el("span", {}, area.name, contents))));
  }
  addButton(map, "Show all", () => {
    for (const { show } of toggles) show(true);
    map.fitBounds(DATA.areas.map(boundsOf).reduce((all, one) => all.extend(one)), { padding: [24, 24], maxZoom: 16, animate: false });
  });
  DATA.areas[0].row.click();
  return map;
}

const boundsOf = ({ box }) => L.latLngBounds([box.south, box.west], [box.north, box.east]);

function explorePlaces() {
  const places = DATA.places.map(([id, name, category, address, lat, lon]) =>
    ({ id, name: name || address || id, category, address, point: lat === null ? null : { lat, lon } }));
  return new Explorer(places, {
    text: ({ id, name, category, address }) => [fold([id, name, category, address].join("\n"))],
    row: ({ name, category, address }) => ({ title: name, remark: [category, address].filter(Boolean).join(" · ") }),
    dot: ({ point }) => ({ point, colour: "blue" }),
    layers: ({ point }) => (point ? [pin(point, "ink", "Selected")] : []),
    detail: ({ id, name, category, address, point }) =>
      [explorer.heading(name, [category, address, position(point), id].filter(Boolean).join(" · "))],
  });
}

const coverage = DATA.layers.length > 0 && showCoverage();
const explorer = DATA.places.length > 0 ? explorePlaces() : null;
explorer?.start();
$("#images")?.append(...DATA.images.filter(([, src]) => src).map(([layer, src]) => enlargeable(src, `A ${layer} image`)));
