/** About five round numbers that span a range, at least `least` apart. */
function ticks(low, high, least = 0) {
  const rough = Math.max((high - low) / 5, least) || 0.2, power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / gap), last = Math.max(Math.ceil(high / gap), first + 1);
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * gap);
}

const elements = document.querySelectorAll(".curve");
Object.values(DATA).flat().forEach(({ x, series, is_share }, at) => {
  const values = [0, ...Object.values(series).flat()].sort((a, b) => a - b);
  // One step would draw no line. Twice over, with round caps, it is a dot.
  if (x.length === 1) for (const points of [x, ...Object.values(series)]) points.push(points[0]);
  lineChart(elements[at], {
    x, series, height: 190,
    xTicks: ticks(x[0], x.at(-1), 1).filter((step) => x[0] <= step && step <= x.at(-1)),
    yTicks: is_share ? [0, 0.25, 0.5, 0.75, 1] : ticks(values[0], values.at(-1)),
    xText: (step) => `step ${count(step)}`,
    yText: (value) => (is_share ? `${Math.round(100 * value)}%` : String(Number(value.toPrecision(3)))),
  });
});
