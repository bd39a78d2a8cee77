// Charts as SVG paths. A layer is { kind, style, points }, and a point whose y is null breaks a line.

const MARGIN = { top: 10, right: 10, bottom: 24 };
const TIME_STEPS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

function add(svg, tag, attributes, text = "") {
  const node = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  svg.append(node);
}

function extent(numbers, padding) {
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const pad = high > low ? (high - low) * padding : Math.abs(low) * padding || 1;
  return [low - pad, high + pad];
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function numberTicks([low, high], most) {
  return multiples(roundStep((high - low) / most), low, high).map((at) => [at, String(+at.toPrecision(12))]);
}

function timeTicks([low, high], most) {
  const least = (high - low) / most;
  const step = TIME_STEPS.find((seconds) => seconds >= least) ?? 86400 * Math.ceil(least / 86400);
  const offset = 60 * new Date(high * 1000).getTimezoneOffset();
  const format = step >= 43200 ? { month: "short", day: "numeric" } : { minute: "2-digit" };
  if (step < 86400) Object.assign(format, { hour: "2-digit", hourCycle: "h23" });
  if (step < 60) format.second = "2-digit";
  if (step < 1) format.fractionalSecondDigits = 1;
  const label = (at) => new Date(Math.round(at * 1000)).toLocaleString([], format);
  return multiples(step, low - offset, high - offset).map((at) => [at + offset, label(at + offset)]);
}

function unbroken(points) {
  const runs = [[]];
  for (const point of points) point[1] == null ? runs.push([]) : runs.at(-1).push(point);
  return runs.filter((run) => run.length);
}

// The y axis spans the points in `focus`, if there are any. Others that lie beyond it are drawn at its edge.
export function draw(svg, layers, { isTime = false, unit = "", yRange, focus = [] } = {}) {
  svg.replaceChildren();
  const points = layers.flatMap((layer) => layer.points);
  if (!points.length) return;
  const { width, height } = svg.getBoundingClientRect();
  const heights = (points) => points.flatMap((point) => point.slice(1)).filter((y) => y != null);
  const ys = heights(heights(focus).length ? focus : points);
  const xSpan = extent(points.map(([x]) => x), 0);
  const ySpan = yRange ?? extent(ys.length ? ys : [0], 0.06);
  const yTicks = ys.length ? numberTicks(ySpan, height / 32) : [];
  const left = Math.max(38, ...yTicks.map(([, text]) => 7.5 * text.length + 10));
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const scale = ([low, high], from, to) => (at) => +(from + Math.min(Math.max((at - low) / (high - low), 0), 1) * (to - from)).toFixed(1);
  const [x, y] = [scale(xSpan, left, right), scale(ySpan, bottom, MARGIN.top)];

  add(svg, "path", { class: "grid", d: yTicks.map(([at]) => `M${left} ${Math.round(y(at)) + 0.5}H${right}`).join("") });
  for (const [at, text] of yTicks) add(svg, "text", { x: left - 8, y: y(at) + 4, "text-anchor": "end" }, text);
  for (const [at, text] of isTime ? timeTicks(xSpan, width / 110) : numberTicks(xSpan, width / 70)) {
    const fits = x(at) + 3.7 * text.length < width - (unit ? 7.5 * unit.length + 16 : 0);
    if (fits) add(svg, "text", { x: x(at), y: height - 6, "text-anchor": "middle" }, text);
  }
  add(svg, "text", { x: right, y: height - 6, "text-anchor": "end" }, unit);

  const through = (run, column = 1) => run.map((point) => `${x(point[0])} ${y(point[column])}`).join("L");
  const paths = {
    line: (run) => `M${through(run)}h0`,
    band: (run) => `M${through(run)}L${through([...run].reverse(), 2)}Z`,
    area: (run) => `M${x(run[0][0])} ${bottom}L${through(run)}V${bottom}Z`,
    dots: (run) => run.map((point) => `M${through([point])}h0`).join(""),
  };
  for (const { kind, style, points } of layers) {
    const parts = kind === "marks" ? points.map(([at]) => `M${x(at)} ${MARGIN.top}V${bottom}`) : unbroken(points).map(paths[kind]);
    add(svg, "path", { class: style, d: parts.join("") });
  }
}
