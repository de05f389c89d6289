/**
 * A line chart that fits its element's width, and reads out the values under the pointer.
 *
 *   lineChart(element, { x: [1, 2, 3], series: { reward: [0.1, 0.4, 0.5] },
 *                        xTicks: [1, 2, 3], yTicks: [0, 0.5, 1] });
 *
 * The first and last of `yTicks` are the range. `xText` and `yText` format numbers.
 */
function lineChart(element, { x, series, xTicks, yTicks, logX = false, xText = String, yText = String, height = 300 }) {
  const colours = ["blue", "orange", "green", "purple", "ink", "teal"];
  const lines = Object.entries(series).map(([name, values], at) => ({ name, values, colour: colours[at % colours.length] }));
  const scale = (from, to, start, end, warp = Number) => (value) =>
    start + ((end - start) * (warp(value) - warp(from))) / (warp(to) - warp(from) || 1);

  function svg(tag, attributes, ...children) {
    const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children.flat());
    return node;
  }

  function draw() {
    const width = element.clientWidth, [left, right, top, bottom] = [46, width - 30, 10, height - 24];
    const toX = scale(x[0], x.at(-1), left, right, logX ? Math.log : Number);
    const toY = scale(yTicks[0], yTicks.at(-1), bottom, top);
    const rule = (x1, y1, x2, y2) => svg("line", { x1, y1, x2, y2, stroke: "var(--line)" });
    const stride = Math.ceil((xTicks.length * 70) / (right - left));
    const cursor = svg("line", { y1: top, y2: bottom, stroke: "var(--muted)" });
    const legend = toolbar();
    const chart = svg("svg", { width: "100%", height, role: "img" },
      yTicks.flatMap((tick) => [
        rule(left, toY(tick), right, toY(tick)),
        svg("text", { x: left - 6, y: toY(tick) + 4, "text-anchor": "end" }, yText(tick))]),
      xTicks.filter((_, at) => at % stride === 0).flatMap((tick) => [
        rule(toX(tick), top, toX(tick), bottom),
        svg("text", { x: toX(tick), y: bottom + 18, "text-anchor": "middle" }, xText(tick))]),
      lines.map(({ values, colour }, index) => svg("polyline", {
        points: values.map((value, at) => `${toX(x[at])},${toY(value)}`).join(" "),
        fill: "none", stroke: `var(--${colour})`, "stroke-width": 2.5, "stroke-linejoin": "round",
        "stroke-dasharray": index < 2 ? "" : "6 5", // So that lines which coincide both show.
      })),
      cursor);
    const readOut = (at) => {
      const isShown = at in x;
      legend.replaceChildren(
        ...lines.map(({ name, values, colour }) => el("span", {}, swatch(colour), name, isShown && ` ${yText(values[at])}`)),
        el("span", { className: "muted" }, isShown && `at ${xText(x[at])}`));
      cursor.setAttribute("transform", `translate(${isShown ? toX(x[at]) : -10})`);
    };
    chart.onpointermove = ({ offsetX }) => readOut(x.findIndex((value) => toX(value) >= offsetX));
    chart.onpointerleave = () => readOut();
    readOut();
    element.replaceChildren(chart, legend);
  }

  element.classList.add("chart");
  addEventListener("resize", draw);
  draw();
}
