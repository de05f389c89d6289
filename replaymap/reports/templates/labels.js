// The names of countries, towns and streets. Placement is greedy: each name, from the most
// important down, is written if its cells of a grid over the map are still free.

const LABEL_GRID_PX = 12;
const LETTER_PX = 7;
const SAME_STREET_PX = 260;
const STRETCHES = BASEMAP.street_names.flatMap(([name, line]) => {
  const points = decodePolyline(line);
  return points.slice(1).map((end, at) => ({ name, start: points[at], end, metres: end.distanceTo(points[at]) }));
}).sort((a, b) => b.metres - a.metres);

function addLabels(map) {
  map.createPane("labels").style.zIndex = 350;
  const layer = L.layerGroup().addTo(map);
  map.on("moveend", () => {
    const grid = new LabelGrid(map);
    layer.clearLayers();
    for (const { name, kind, point, dx = 0, dy = 0, angle = 0 } of placedLabels(map, grid)) {
      const html = el("span", { style: `left: ${dx}px; top: ${dy}px; transform: translate(-50%, -50%) rotate(${angle}rad)` }, name);
      const icon = L.divIcon({ html, className: `map-label ${kind}`, iconSize: [0, 0] });
      layer.addLayer(L.marker(point, { icon, pane: "labels", interactive: false, keyboard: false }));
    }
  });
}

function* placedLabels(map, grid) {
  const zoom = map.getZoom(), view = map.getBounds(), size = map.getSize(), centre = map.getCenter();
  for (const { name, lat, lon, area } of zoom < 7 ? COUNTRIES : []) {
    const label = { name, kind: "country", point: beside(centre, [lat, lon]) };
    const widthPx = Math.sqrt(area) * (256 / 360) * 2 ** zoom;
    if (widthPx > 3.5 * Math.max(name.length, 6) && grid.take(label, 1.15)) yield label;
  }
  // A name may stand clear of a caption, but not where that puts it hundreds of kilometres away.
  const offsets = zoom < 7 ? [-11, 11] : [-11, 11, -56, 56];
  let room = zoom < 2.5 ? 0 : (size.x * size.y) / 11000;
  for (const town of TOWNS) {
    if (room <= 0) break;
    const point = beside(centre, town.point);
    if (!view.contains(point)) continue;
    const label = offsets.map((dy) => ({ ...town, point, kind: "town", dy })).find((one) => grid.take(one));
    if (!label) continue;
    room--;
    yield label;
  }
  const written = [];
  for (const { name, start, end } of zoom >= 14.5 ? STRETCHES : []) {
    const point = L.latLngBounds(start, end).getCenter();
    if (!view.contains(point)) continue;
    const [from, to, middle] = [start, end, point].map((one) => map.latLngToContainerPoint(one));
    const isRepeat = written.some((one) => one.name === name && one.middle.distanceTo(middle) < SAME_STREET_PX);
    if (isRepeat || from.distanceTo(to) < 0.6 * LETTER_PX * name.length) continue;
    // Up close there is room beside a street, if a walk or a caption covers the street itself.
    const angle = Math.atan((to.y - from.y) / (to.x - from.x));
    const label = (zoom >= 17 ? [0, -30, 30] : [0])
      .map((aside) => ({ name, kind: "street", point, middle, angle, dx: -aside * Math.sin(angle), dy: aside * Math.cos(angle) }))
      .find((one) => grid.take(one));
    if (!label) continue;
    written.push(label);
    yield label;
  }
}

class LabelGrid {
  /** Starts with the cells under the map's controls, captions and numbered steps taken. */
  constructor(map) {
    this.map = map;
    this.taken = new Set();
    const container = map.getContainer(), origin = container.getBoundingClientRect();
    for (const node of container.querySelectorAll(".leaflet-control, .leaflet-tooltip, .step span")) {
      const { left, right, top, bottom } = node.getBoundingClientRect();
      for (let x = left; x <= right; x += 4)
        for (let y = top; y <= bottom; y += 4) this.taken.add(LabelGrid.cell(x - origin.left, y - origin.top));
    }
  }

  static cell = (x, y) => Math.floor(x / LABEL_GRID_PX) * 1e4 + Math.floor(y / LABEL_GRID_PX);

  /** Takes a label's cells, if they are all free and on the map. */
  take({ name, point, dx = 0, dy = 0, angle = 0 }, stretch = 1) {
    const centre = this.map.latLngToContainerPoint(point), size = this.map.getSize();
    const letters = name.length + (name.match(/[\u2e80-\ud7ff]/g)?.length ?? 0); // CJK is twice as wide.
    const half = (stretch * LETTER_PX * letters) / 2 + 4, [cos, sin] = [Math.cos(angle), Math.sin(angle)];
    const cells = [];
    for (let along = -half; along <= half; along += 4)
      for (const across of [-6, 0, 6]) {
        const x = centre.x + dx + along * cos - across * sin, y = centre.y + dy + along * sin + across * cos;
        if (x < 0 || y < 0 || x > size.x || y > size.y || this.taken.has(LabelGrid.cell(x, y))) return false;
        cells.push(LabelGrid.cell(x, y));
      }
    cells.forEach((cell) => this.taken.add(cell));
    return true;
  }
}
