/**
 * A Web Mercator map on a canvas, which needs no tiles.
 *
 *   const map = new GeoMap(element);
 *   map.show([{lat, lon, colour: "--red", radius, hollow, title, label, to: {lat, lon}, onClick}]);
 *   map.fit();          // everything shown, or the positions given
 *   map.pick(marker);   // rings one marker, or none
 *
 * A marker with `to` has a line to that position. `title` is a tooltip, and `label` is always
 * shown. Later markers lie on top.
 */
class GeoMap {
  static UNITS_PER_DEGREE = 1e5;
  // The world's width in pixels. Past STREET_SCALE the coarse coastline would be in the wrong place.
  static STREET_SCALE = 256 * 2 ** 8;
  static FIT_SCALE = 256 * 2 ** 17;
  static MAX_SCALE = 256 * 2 ** 20;

  static project(lat, lon) {
    const radians = (Math.max(-85, Math.min(85, lat)) * Math.PI) / 180;
    return [lon / 360 + 0.5, 0.5 - Math.asinh(Math.tan(radians)) / (2 * Math.PI)];
  }

  /** The same meridian, in the copy of the world that is nearest to `near`. */
  static wrap(x, near) {
    return x - Math.round(x - near);
  }

  static land() {
    const { scale, translate } = LAND.transform;
    const arcs = LAND.arcs.map((arc) => {
      let x = 0, y = 0;
      return arc.map(([dx, dy]) =>
        GeoMap.project((y += dy) * scale[1] + translate[1], (x += dx) * scale[0] + translate[0]));
    });
    return LAND.objects.land.geometries[0].arcs.flat().map((indexes) => {
      let x = 0.5;
      const ring = indexes
        .flatMap((at) => (at < 0 ? [...arcs[~at]].reverse() : arcs[at]))
        .map((point) => [(x = GeoMap.wrap(point[0], x)), point[1]]);
      // Antarctica's coast goes round the world, and is closed along the bottom edge.
      return Math.abs(x - ring[0][0]) > 0.5 ? [...ring, [x, 1], [ring[0][0], 1]] : ring;
    });
  }

  static line(steps) {
    const points = [], units = GeoMap.UNITS_PER_DEGREE;
    for (let at = 0, x = 0, y = 0; at < steps.length; at += 2)
      points.push(GeoMap.project((y += steps[at + 1]) / units, (x += steps[at]) / units));
    return points;
  }

  constructor(element) {
    this.canvas = el("canvas", { role: "img", ariaLabel: "Map" });
    this.land = GeoMap.land();
    this.layers = {};
    for (const [name, lines] of Object.entries(BASEMAP.layers)) this.layers[name] = lines.map(GeoMap.line);
    this.markers = [];
    this.centre = [0.5, 0.4];
    this.scale = 1024;
    const button = (text, title, onclick) => el("button", { title, onclick }, text);
    element.classList.add("map");
    element.append(
      this.canvas,
      el("div", { className: "map-buttons" },
        button("+", "Zoom in", () => this.zoom(2)),
        button("−", "Zoom out", () => this.zoom(0.5)),
        button("⌂", "Show everything", () => this.fit())),
      el("div", { className: "map-credit" }, BASEMAP.credits.join(" · ")));
    this.listen();
    new ResizeObserver(() => this.redraw()).observe(element);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.redraw();
  }

  show(markers) {
    this.markers = markers;
    this.redraw();
  }

  pick(marker) {
    this.picked = marker;
    this.redraw();
  }

  fit(positions = this.markers.flatMap((marker) => (marker.to ? [marker, marker.to] : [marker]))) {
    if (!positions.length) return;
    const points = positions.map(({ lat, lon }) => GeoMap.project(lat, lon));
    const [xs, ys] = [0, 1].map((axis) => Float64Array.from(points, (point) => point[axis]).sort());
    // The view leaves out the widest gap in longitude, which may not be the antimeridian's.
    let west = xs[0], east = xs.at(-1);
    for (let at = 1; at < xs.length; at++)
      if (xs[at - 1] + 1 - xs[at] < Math.min(east - west, 0.5)) [west, east] = [xs[at], xs[at - 1] + 1];
    const { clientWidth: width, clientHeight: height } = this.canvas;
    this.centre = [(west + east) / 2, (ys[0] + ys.at(-1)) / 2];
    const snug = Math.min(width / (east - west), height / (ys.at(-1) - ys[0]));
    this.scale = Math.max(256, Math.min(0.8 * snug || 0, GeoMap.FIT_SCALE));
    this.redraw();
  }

  zoom(factor, dx = 0, dy = 0) {
    const scale = Math.max(256, Math.min(this.scale * factor, GeoMap.MAX_SCALE));
    const shift = 1 / this.scale - 1 / scale;
    this.centre = [this.centre[0] + dx * shift, this.centre[1] + dy * shift];
    this.scale = scale;
    this.redraw();
  }

  /** A position in the canvas's own pixels. */
  pixel({ lat, lon }, near = this.centre[0]) {
    const [x, y] = GeoMap.project(lat, lon);
    return this.onScreen(GeoMap.wrap(x, near), y);
  }

  onScreen(x, y) {
    return [(x - this.centre[0]) * this.scale + this.width / 2, (y - this.centre[1]) * this.scale + this.height / 2];
  }

  markerAt({ offsetX, offsetY }) {
    let nearest, least = 12;
    for (const marker of this.markers) {
      const [x, y] = this.pixel(marker), gap = Math.hypot(x - offsetX, y - offsetY);
      if (gap <= least) [nearest, least] = [marker, gap];
    }
    return nearest;
  }

  listen() {
    const canvas = this.canvas;
    const fromCentre = (event) => [event.offsetX - this.width / 2, event.offsetY - this.height / 2];
    let last, dragged = 0;
    canvas.onpointerdown = (event) => {
      [last, dragged] = [event, 0];
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointerup = canvas.onpointercancel = () => (last = null);
    canvas.onpointermove = (event) => {
      if (!last) {
        const marker = this.markerAt(event);
        canvas.title = marker?.title ?? "";
        canvas.style.cursor = marker?.onClick ? "pointer" : "";
        return;
      }
      const dx = event.clientX - last.clientX, dy = event.clientY - last.clientY;
      [last, dragged] = [event, dragged + Math.hypot(dx, dy)];
      this.centre = [this.centre[0] - dx / this.scale, Math.max(0, Math.min(1, this.centre[1] - dy / this.scale))];
      this.redraw();
    };
    canvas.onclick = (event) => dragged < 4 && this.markerAt(event)?.onClick?.();
    canvas.ondblclick = (event) => this.zoom(2, ...fromCentre(event));
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom(2 ** (-event.deltaY / 300), ...fromCentre(event));
    };
  }

  redraw() {
    ({ clientWidth: this.width, clientHeight: this.height } = this.canvas);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { canvas, width, height } = this, style = getComputedStyle(canvas), colours = {};
    this.colour = (name) => (colours[name] ??= style.getPropertyValue(name) || name);
    [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
    const pen = (this.pen = canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = pen.lineCap = "round";
    pen.font = "11px system-ui, sans-serif";
    const metresPerPixel = 40075017 / Math.cosh((0.5 - this.centre[1]) * 2 * Math.PI) / this.scale;
    const close = this.scale > GeoMap.STREET_SCALE;
    pen.fillStyle = this.colour(close ? "--map-land" : "--map-water");
    pen.fillRect(0, 0, width, height);
    if (close) this.drawStreets(metresPerPixel);
    else for (const copy of [-2, -1, 0, 1, 2]) this.fill(this.land, "--map-land", Math.floor(this.centre[0]) + copy);
    this.drawTowns();
    this.drawMarkers();
    this.drawScale(metresPerPixel);
  }

  trace(lines, shift) {
    this.pen.beginPath();
    for (const line of lines)
      line.forEach(([x, y], at) => this.pen[at ? "lineTo" : "moveTo"](...this.onScreen(x + shift, y)));
  }

  fill(rings, colour, shift) {
    this.trace(rings, shift);
    this.pen.fillStyle = this.colour(colour);
    this.pen.fill();
  }

  drawStreets(metresPerPixel) {
    const { pen, layers } = this, shift = Math.floor(this.centre[0]);
    for (const name of ["green", "water", "building"]) this.fill(layers[name] ?? [], `--map-${name}`, shift);
    for (const [name, colour, widthM] of [["shore", "water", 12], ["road", "road", 8]]) {
      this.trace(layers[name] ?? [], shift);
      pen.strokeStyle = this.colour(`--map-${colour}`);
      pen.lineWidth = Math.max(1, widthM / metresPerPixel);
      pen.stroke();
    }
    pen.fillStyle = this.colour("--map-dot");
    for (const [[x, y]] of layers.dot ?? []) pen.fillRect(...this.onScreen(x + shift, y), 2.5, 2.5);
  }

  drawTowns() {
    const pen = this.pen, placed = [];
    pen.fillStyle = this.colour("--map-label");
    pen.textAlign = "center";
    for (const [name, lat, lon] of BASEMAP.towns) {
      const [x, y] = this.pixel({ lat, lon });
      if (x < 0 || x > this.width || y < 0 || y > this.height) continue;
      if (placed.some((other) => Math.abs(other[0] - x) < 110 && Math.abs(other[1] - y) < 45)) continue;
      placed.push([x, y]);
      pen.fillRect(x - 1, y - 1, 2, 2);
      pen.fillText(name, x, y - 5);
    }
  }

  drawMarkers() {
    const pen = this.pen, crowded = this.markers.length > 400;
    for (const marker of [...this.markers, this.picked]) {
      if (!marker?.to) continue;
      const start = GeoMap.wrap(GeoMap.project(marker.lat, marker.lon)[0], this.centre[0]);
      pen.globalAlpha = crowded && marker !== this.picked ? 0.2 : 0.8;
      pen.strokeStyle = this.colour(marker.colour ?? "--accent");
      pen.lineWidth = crowded ? 1 : 2;
      pen.beginPath();
      pen.moveTo(...this.pixel(marker));
      pen.lineTo(...this.pixel(marker.to, start));
      pen.stroke();
    }
    pen.globalAlpha = 1;
    for (const marker of this.markers) {
      const colours = [marker.colour ?? "--accent", "--card"];
      this.circle(marker, marker.radius ?? (crowded ? 3.5 : 6), ...(marker.hollow ? colours.reverse() : colours));
    }
    for (const marker of this.markers) if (marker.label) this.drawLabel(marker);
    if (this.picked) this.circle(this.picked, 11, "transparent", "--ink");
  }

  drawLabel(marker) {
    const pen = this.pen, [x, y] = this.pixel(marker), side = x > this.width / 2 ? -1 : 1;
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [this.colour("--ink"), this.colour("--card"), 3];
    pen.textAlign = side < 0 ? "right" : "left";
    for (const paint of ["strokeText", "fillText"]) pen[paint](marker.label, x + side * 15, y + 4);
  }

  circle(position, radius, fill, edge) {
    const pen = this.pen;
    [pen.fillStyle, pen.strokeStyle, pen.lineWidth] = [this.colour(fill), this.colour(edge), Math.min(2, radius / 3.5)];
    pen.beginPath();
    pen.arc(...this.pixel(position), radius, 0, 2 * Math.PI);
    pen.fill();
    pen.stroke();
  }

  drawScale(metresPerPixel) {
    const most = 110 * metresPerPixel, power = 10 ** Math.floor(Math.log10(most));
    const metres = power * [5, 2, 1].find((step) => step * power <= most);
    this.pen.fillStyle = this.colour("--map-label");
    this.pen.textAlign = "left";
    this.pen.fillRect(10, this.height - 12, metres / metresPerPixel, 2);
    this.pen.fillText(metres < 1000 ? `${metres} m` : `${(metres / 1000).toLocaleString("en")} km`, 10, this.height - 17);
  }
}
