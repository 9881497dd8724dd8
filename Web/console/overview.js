// The last five minutes, in four charts.
import { call } from "./api.js";
import { chart } from "./chart.js";
import { h } from "./dom.js";
import { bytes, count, counted, duration, microseconds } from "./format.js";
import { live } from "./live.js";
import { heading } from "./widgets.js";

const MAX_SAMPLES = 300;

/** @type {import("./main.js").View} */
export function overviewView({ signal }) {
  const charts = [
    chart({ title: "Connections", format: count, series: [{ label: "open", value: (each) => each.connections }] }),
    chart({
      title: "Events a second", format: count,
      series: [
        { label: "published", value: (each) => each.events_per_second },
        { label: "messages to clients", value: (each) => each.messages_per_second },
      ],
    }),
    chart({
      title: "Delivery delay", format: microseconds,
      series: [
        { label: "median", value: (each) => each.delay_p50_us },
        { label: "99th percentile", value: (each) => each.delay_p99_us },
      ],
    }),
    chart({
      title: "Memory", format: bytes, roundUp: (value) => 2 ** Math.ceil(Math.log2(value)),
      series: [{ label: "resident", value: (each) => each.memory_bytes }],
    }),
  ];
  const grid = h("div", "columns", charts.map(({ element }) => element));
  const summary = h("span", {}, "The last five minutes");
  /** @type {Admin.Sample[]} */
  let samples = [];
  let started = 0;

  async function update() {
    const last = samples[samples.length - 1];
    show(await call("GET", `overview?after=${last?.number ?? 0}`));
    return true;
  }

  /** @param {Admin.Overview} overview */
  function show({ started_ms, port, workers, samples: newest }) {
    // A new process numbers its samples from the start, so the next request must ask for them all.
    samples = started_ms === started || samples.length === 0 ? [...samples, ...newest].slice(-MAX_SAMPLES) : [];
    started = started_ms;
    for (const each of charts) each.show(samples);
    const uptime = duration((samples[samples.length - 1]?.time_ms ?? started) - started);
    summary.textContent = `Serving port ${port} with ${counted(workers, "worker")}, for ${uptime}`;
  }

  return [heading("Overview", summary), live({ signal, everyMs: 1000 }, update, () => grid)];
}
