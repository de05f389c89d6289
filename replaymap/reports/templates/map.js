// A Leaflet map that needs no tiles: countries from Natural Earth, and the page's own basemap.
// Leaflet reads a string as HTML, so all text from data is passed to it as an element.

const BASEMAP = JSON.parse($("#basemap").textContent);
// From this zoom on, the countries' coarse coasts would be visibly in the wrong place.
const CLOSE_UP_ZOOM = 12.5;
const STREET_LAYERS = {
  sea: { fillColor: "water" },
  green: { fillColor: "green" },
  water: { fillColor: "water" },
  river: { color: "water", weight: () => 3 },
  building: { fillColor: "building", minZoom: 15 },
  road: { color: "road", weight: (zoom) => Math.max(1.5, 2 ** (zoom - 14.3)) },
};

/** The inverse of basemap.encode_polyline. */
function decodePolyline(text, decimals = 5) {
  const points = [], sums = [0, 0];
  for (let at = 0, axis = 0; at < text.length; axis = 1 - axis) {
    let value = 0, shift = 0, code;
    do {
      code = text.charCodeAt(at++) - 63;
      value |= (code & 31) << shift;
      shift += 5;
    } while (code >= 32);
    sums[axis] += value & 1 ? ~(value >> 1) : value >> 1;
    if (axis) points.push(L.latLng(sums[0] / 10 ** decimals, sums[1] / 10 ** decimals));
  }
  return points;
}

const TOWNS = BASEMAP.towns.map(([name, lat, lon]) => ({ name, point: L.latLng(lat, lon) }));
const STREETS = Object.fromEntries(
  Object.entries(BASEMAP.layers).map(([name, lines]) => [name, lines.map((line) => decodePolyline(line))]));

/** The copy of a point, in the repeating world, that lies within 180° of longitude of `anchor`. */
function beside(anchor, point) {
  const { lat, lng } = L.latLng(point);
  return L.latLng(lat, lng + 360 * Math.round((L.latLng(anchor).lng - lng) / 360));
}

function createMap(element) {
  const map = L.map(element, {
    maxZoom: 20, zoomSnap: 0.25, fadeAnimation: false, attributionControl: false,
    scrollWheelZoom: false, maxBounds: [[-85, -540], [85, 540]],
  }).setView([20, 0], 1);
  // The wheel scrolls the page, until the map is clicked.
  map.on({ focus: () => map.scrollWheelZoom.enable(), blur: () => map.scrollWheelZoom.disable() });
  const credits = el("span", {}, BASEMAP.credits.join(", ")).innerHTML;
  L.control.attribution({ prefix: false }).addAttribution(credits).addTo(map);
  L.control.scale({ imperial: false, maxWidth: 80 }).addTo(map);
  addGround(map);
  addLabels(map);
  return map;
}

function addGround(map) {
  map.createPane("ground").style.zIndex = 200;
  const shared = { renderer: L.canvas({ pane: "ground" }), interactive: false, fillOpacity: 1, fillRule: "nonzero", smoothFactor: 0.5 };
  const rings = COUNTRIES.flatMap((country) => country.rings.map((ring) => decodePolyline(ring, 2)));
  const copies = [-360, 360].flatMap((shift) => rings.map((ring) => ring.map(({ lat, lng }) => L.latLng(lat, lng + shift))));
  const land = L.polygon([...rings, ...copies], { ...shared, fillColor: cssColour("map-land"), color: cssColour("map-border"), weight: 0.7 });
  const streets = Object.entries(STREET_LAYERS).filter(([name]) => STREETS[name]).map(([name, look]) => ({
    ...look,
    path: look.color
      ? L.polyline(STREETS[name], { ...shared, color: cssColour(`map-${look.color}`) })
      : L.polygon(STREETS[name], { ...shared, stroke: false, fillColor: cssColour(`map-${look.fillColor}`) }),
  }));
  let zoom;
  map.on("moveend", () => {
    if (zoom === map.getZoom()) return;
    zoom = map.getZoom();
    const isCloseUp = zoom >= CLOSE_UP_ZOOM;
    map.getContainer().classList.toggle("close-up", isCloseUp);
    isCloseUp ? land.remove() : land.addTo(map);
    for (const { path, weight, minZoom = CLOSE_UP_ZOOM } of streets) {
      zoom < minZoom ? path.remove() : path.addTo(map).bringToFront();
      if (weight) path.setStyle({ weight: weight(zoom) });
    }
  });
}

/** Shows the points with enough around them to tell where they are: streets, or else towns. */
function fitPoints(map, points) {
  if (!points.length) return void map.fitWorld({ animate: false });
  const bounds = L.latLngBounds(points), centre = bounds.getCenter();
  const vicinity = centre.toBounds(1500).extend(bounds);
  const isWalk = Boolean(map.getContainer().querySelector(".step"));
  const closeUp = isWalk || STREETS.road?.some((line) => vicinity.contains(line[0]));
  if (!closeUp) {
    const byDistance = TOWNS.map(({ point }) => [point.distanceTo(centre), point]).sort(([a], [b]) => a - b);
    byDistance.slice(0, 3).forEach(([, point]) => bounds.extend(beside(centre, point)));
  }
  const margin = Math.min(56, map.getSize().x / 9);
  map.fitBounds(bounds, { padding: [margin, 52], maxZoom: closeUp ? 17.5 : 9, animate: false });
}

/** Without the outermost half percent on each side, so that one stray point can't decide a view. */
function withoutOutliers(points) {
  const skipped = Math.floor(points.length / 200);
  const [lats, lngs] = ["lat", "lng"].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
  return points.length ? [skipped, -1 - skipped].map((at) => L.latLng(lats.at(at), lngs.at(at))) : [];
}

function addButton(map, text, onclick) {
  const control = Object.assign(L.control({ position: "topright" }), { onAdd: () => el("div", {}, el("button", { onclick }, text)) });
  L.DomEvent.disableClickPropagation(control.addTo(map).getContainer());
}

function dot(point, colour, { radius = 5, ...options } = {}) {
  return L.circleMarker(point, { radius, fillColor: colour, fillOpacity: 1, color: "#fff", weight: 1, ...options });
}

/** A large dot whose caption is always shown. */
function pin(point, colour, caption, direction = "top") {
  const offset = { top: [0, -7], bottom: [0, 7], left: [-10, 0], right: [10, 0] }[direction];
  return dot(point, cssColour(colour), { radius: 7, weight: 2, interactive: false })
    .bindTooltip(el("span", {}, caption), { permanent: true, interactive: true, direction, offset, opacity: 1 });
}

const dashes = (points) => L.polyline(points, { color: cssColour("muted"), weight: 1.5, dashArray: "3 5", interactive: false });
