// Polls the service and shows its state. Whatever comes from it is set as text, never as markup.

import { draw } from "./chart.js";

const POLL_MS = 250;
const PATIENCE_MS = 3000;
const CIRCLE = "M10 1a9 9 0 1 0 .01 0Z";
// By NE 107 code: the name, and the outline and sign of its symbol.
const HEALTH = [
  ["Normal", CIRCLE, "M6 10.5l3 3 5-6.5"],
  ["Failure", CIRCLE, "M6.5 6.5l7 7m0-7l-7 7"],
  ["Function check", "M0 2h20L10 19Z", "M10 5v4m0 3.5v0"],
  ["Out of specification", "M10 1l10 17H0Z", "M10 8v4m0 3.3v0"],
  ["Maintenance required", "M10 0l10 10-10 10L0 10Z", "M10 5.5v5m0 3.5v0"],
];
const DOUBTFUL = ["outlier", "out_of_range"];

const one = (selector, root = document) => root.querySelector(selector);
const words = (status) => status.replaceAll("_", " ");
let state = { cursor: "", targets: [], latest: {} };
let history = [];
let spectrum = null;

function say(selector, text, root = document) {
  const node = one(selector, root);
  if (node.textContent !== text) node.textContent = text;
  return node;
}

// As many decimals as give the interval's half-width two digits.
function formatter(value, low, high) {
  const scale = high > low ? (high - low) / 2 : Math.abs(value) / 100 || 1;
  const decimals = Math.max(0, 1 - Math.floor(Math.log10(scale)));
  return (number) => (decimals > 7 || Math.abs(number) >= 1e9 ? number.toExponential(3) : number.toFixed(decimals));
}

const percent = (probability) => (probability == null ? "" : `${(100 * probability).toFixed(1)}%`);

function duration(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${(seconds / size).toFixed(1)} ${unit}`;
}

function showTarget(card, { name, unit }) {
  const { latest, task } = state;
  const [low, high, tracked, probability] = ["low", "high", "tracked", "probability"].map((end) => latest[`${name}_${end}`]);
  const value = latest[name];
  say("h2", name, card);
  if (task === "elements") {
    card.classList.toggle("present", value === 1);
    say(".value", value == null ? "–" : value ? "present" : "not found", card);
    say(".key", percent(probability), card);
    one("progress", card).value = probability ?? 0;
    return;
  }
  const format = task === "classes" ? String : formatter(value, low, high);
  const text = value == null ? "–" : format(value);
  say(".value", text, card).classList.toggle("long", text.length > 7);
  say(".unit", value == null ? "" : unit, card);
  say(".flag", words(latest.status), card).hidden = latest.status === "ok";
  const interval = low == null ? "" : `${format(low)} to ${format(high)} (95%)`;
  say(".key.band", probability == null ? interval : `probability ${percent(probability)}`, card);
  say(".key.tracked", tracked == null ? "" : `${format(tracked)} tracked`, card);
}

function drawTrend(svg, { name }) {
  const isClass = state.task === "classes";
  const column = isClass ? `${name}_probability` : name;
  const points = (rows, ...columns) => rows.map((row) => [row.time, ...columns.map((column) => row[column])]);
  const layers = [
    { kind: "band", style: "band", points: points(history, `${name}_low`, `${name}_high`) },
    { kind: "marks", style: "withheld", points: points(history.filter((row) => row[name] == null)) },
    { kind: "line", style: "line", points: points(history, column) },
    { kind: "line", style: "tracked", points: points(history, `${name}_tracked`) },
    { kind: "dots", style: "newest", points: points(history.slice(-1), column) },
    { kind: "dots", style: "doubtful", points: points(history.filter((row) => DOUBTFUL.includes(row.status)), column) },
  ];
  const focus = points(history.filter((row) => row.status !== "outlier"), column, `${name}_low`, `${name}_high`);
  draw(svg, layers, { isTime: true, focus, yRange: isClass ? [0, 1.05] : undefined });
}

function drawCharts() {
  document.querySelectorAll(".target .chart").forEach((svg, index) => drawTrend(svg, state.targets[index]));
  const points = spectrum ? spectrum.x.map((x, index) => [x, spectrum.y[index]]) : [];
  const layers = [{ kind: "area", style: "under", points }, { kind: "line", style: "trace", points }];
  draw(one("#spectrum .chart"), layers, { unit: spectrum?.unit ?? "" });
}

function showLatest() {
  const { latest, targets } = state;
  const [name, shape, sign] = HEALTH[latest.health];
  document.body.dataset.health = latest.health;
  document.body.dataset.verdict = latest.status === "ok" ? "ok" : DOUBTFUL.includes(latest.status) ? "doubtful" : "withheld";
  document.title = `${name} · ${[...targets.slice(0, 3).map((target) => target.name), "spectredge"].join(" · ")}`;
  say("#health", name);
  one("#shape").setAttribute("d", shape);
  one("#sign").setAttribute("d", sign);
  say("#reason", latest.reason ?? "").hidden = !latest.reason;
  say("#status", words(latest.status));
  const sample = latest.id === String(latest.sequence) ? "" : latest.id;
  say("#sample", sample ?? (spectrum ? "the last one received" : ""));
  one("#spectrum").classList.toggle("stale", latest.id == null);
  targets.forEach((target, index) => showTarget(one("#targets").children[index], target));
  say("#age", latest.age_s == null ? "–" : duration(latest.age_s));
  say("#sequence", latest.sequence?.toLocaleString() ?? "–");
  say("#time", latest.time ? new Date(latest.time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" }) : "–");
  say("#dropped", latest.faults ? Object.entries(latest.faults).map(([kind, count]) => `${count} ${words(kind)}`).join(", ") || "none" : "–");
  say("#model", latest.model ?? "–");
}

function takeUp(fresh) {
  state = fresh;
  if (state.is_whole) {
    [history, spectrum] = [[], null];
    const isElements = state.task === "elements";
    one("#targets").className = state.task;
    one("#targets").replaceChildren(...state.targets.map(() => one(isElements ? "#element" : "#trend").content.cloneNode(true)));
  }
  history = [...history, ...state.history].slice(-state.kept);
  spectrum = state.spectrum ?? spectrum;
  showLatest();
  if (state.is_whole || state.history.length) drawCharts();
}

function showNoContact() {
  state.latest = { health: 1, status: "no_contact", reason: "the service does not answer, so no value is shown" };
  showLatest();
}

async function poll() {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), PATIENCE_MS);
  try {
    const response = await fetch(`state.json?after=${state.cursor}`, { signal: request.signal });
    takeUp(await response.json());
  } catch {
    showNoContact();
  }
  clearTimeout(timer);
  setTimeout(poll, POLL_MS);
}

addEventListener("resize", drawCharts);
poll();
