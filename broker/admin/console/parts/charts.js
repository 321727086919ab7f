import "../vendor/chart.js";
import { h } from "../lib/dom.js";
import { count, rate, time } from "../lib/format.js";
import { note } from "./widgets.js";

const HOUR_MS = 3600000;
const TICK_STEPS_MS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800].map((seconds) => seconds * 1000);
const PIXELS_PER_TICK = 80;
// These can be read on the light page and on the dark one.
const COLOURS = { blue: "#3b7ddd", green: "#1a9e68", text: "#778295", grid: "#7782952b" };

/** @typedef {{ label: string, field: "depth" | "in_rate" | "out_rate", colour: string, fill?: boolean }} Line */

/** @param {{ min: number, max: number, chart: { width: number }, ticks: { value: number }[] }} axis */
function placeTicksAtRoundTimes(axis) {
  const least = ((axis.max - axis.min) * PIXELS_PER_TICK) / axis.chart.width;
  const step = TICK_STEPS_MS.find((each) => each >= least) ?? HOUR_MS;
  axis.ticks = [];
  for (let value = Math.ceil(axis.min / step) * step; value <= axis.max; value += step) axis.ticks.push({ value });
}

/** @type {(value: number, index: number, ticks: { value: number }[]) => string} */
const clockLabel = (value, _index, ticks) =>
  new Date(value).toISOString().slice(11, ticks.some((tick) => tick.value % 60000) ? 19 : 16);

/** @param {Line[]} lines */
function optionsFor(lines) {
  const color = COLOURS.text;
  /** @typedef {{ parsed: { x: number, y: number }, dataset: { label: string } }} Point */
  const callbacks = {
    title: (/** @type {[Point]} */ [point]) => time(new Date(point.parsed.x)),
    label: (/** @type {Point} */ point) => `${point.dataset.label}: ${rate(point.parsed.y)}`,
  };
  const x = {
    type: "linear",
    bounds: "data",
    afterBuildTicks: placeTicksAtRoundTimes,
    grid: { display: false, borderColor: COLOURS.grid },
    ticks: { color, maxRotation: 0, callback: clockLabel },
  };
  const y = {
    min: 0,
    suggestedMax: 1,
    grid: { color: COLOURS.grid, drawBorder: false },
    ticks: { color, maxTicksLimit: 5, precision: lines[0]?.field === "depth" ? 0 : undefined },
  };
  return {
    animation: false,
    maintainAspectRatio: false,
    locale: "en-US",
    interaction: { mode: "index", intersect: false },
    plugins: { legend: { display: false }, tooltip: { callbacks } },
    scales: { x, y },
  };
}

/**
 * One canvas, which outlives redraws.
 * @param {string} title
 * @param {Line[]} lines
 * @returns {(samples: Api.Sample[]) => Content}
 */
function lineChart(title, lines) {
  /** @type {Chart | null} */
  let chart = null;
  /** @type {Api.Sample[]} */
  let plotted = [];

  function plot() {
    if (!chart) return;
    chart.data.datasets = lines.map(({ label, field, colour, fill = false }) => {
      const data = plotted.map((sample) => ({ x: Date.parse(sample.time), y: sample[field] }));
      // A sample's rate holds for all the time since the sample before it, and the first has none.
      const stepped = field !== "depth" && "after";
      if (stepped && data[0] && data[1]) data[0].y = data[1].y;
      const style = { borderColor: colour, backgroundColor: `${colour}22`, borderWidth: 2, pointRadius: 0 };
      return { label, data, fill, stepped, ...style };
    });
    chart.update();
  }

  /** @param {HTMLCanvasElement | null} canvas */
  function attach(canvas) {
    chart?.destroy();
    chart = canvas && new Chart(canvas, { type: "line", options: optionsFor(lines) });
    plot();
  }

  return (samples) => {
    if (samples !== plotted) {
      plotted = samples;
      plot();
    }
    const peaks = lines.map(
      ({ label, field }) => `${label} up to ${count(Math.max(0, ...samples.map((s) => s[field])))}`,
    );
    const legend = lines.length > 1 && lines.map(({ label, field }) => h("span.legend", { class: field }, label));
    return h(
      "figure",
      h("figcaption", title, legend),
      h("div.canvas", h("canvas", { ref: attach, role: "img", "aria-label": peaks.join(", ") })),
    );
  };
}

/**
 * The depth and the rates of the last hour. A page makes this once, and calls it in each redraw.
 * @returns {(history: Api.History) => Content}
 */
export function historyCharts() {
  const depth = lineChart("Depth", [{ label: "Depth", field: "depth", colour: COLOURS.blue, fill: true }]);
  const rates = lineChart("Messages a second", [
    { label: "In", field: "in_rate", colour: COLOURS.blue },
    { label: "Out", field: "out_rate", colour: COLOURS.green, fill: true },
  ]);
  return ({ since, samples }) => {
    const short = Date.parse(samples.at(-1)?.time ?? since) - Date.parse(since) < HOUR_MS;
    return [
      h("div.columns", depth(samples), rates(samples)),
      note(short ? `The charts start anew when a member goes live, as at ${time(since)}.` : "The last hour, in UTC."),
    ];
  };
}
