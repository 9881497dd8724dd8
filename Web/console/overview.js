// The last five minutes, in four charts.
import { call } from "./api.js";
import { chart } from "./chart.js";
import { fill, h } from "./dom.js";
import { bytes, count, counted, duration, microseconds } from "./format.js";
import { live } from "./live.js";
import { badge, card, heading, table } from "./widgets.js";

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
  const cluster = h("div", { hidden: true });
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
  function show({ started_ms, port, workers, nodes, samples: newest }) {
    // A new process numbers its samples from the start, so the next request must ask for them all.
    samples = started_ms === started || samples.length === 0 ? [...samples, ...newest].slice(-MAX_SAMPLES) : [];
    started = started_ms;
    for (const each of charts) each.show(samples);
    const uptime = duration((samples[samples.length - 1]?.time_ms ?? started) - started);
    summary.textContent = nodes
      ? `A cluster of ${counted(nodes.length, "node")}. This one has served for ${uptime}`
      : `Serving port ${port} with ${counted(workers, "worker")}, for ${uptime}`;
    cluster.hidden = !nodes;
    if (nodes) fill(cluster, nodesCard(nodes));
  }

  return [heading("Overview", summary), live({ signal, everyMs: 1000 }, update, () => [grid, cluster])];
}

/** @param {Admin.Node[]} nodes */
function nodesCard(nodes) {
  /** @type {(format: (value: number) => string, value?: number | null) => string} */
  const figure = (format, value) => typeof value === "number" ? format(value) : "–";
  const rows = [...nodes].sort((left, right) => left.name.localeCompare(right.name)).map((node) => [
    h("span", "row",
      h("bdi", "mono", node.name),
      node.is_this_one && badge("good", "This one"),
      node.is_leaving && badge("warn", "Leaving")),
    figure(count, node.sample.connections),
    figure(count, node.sample.events_per_second),
    figure(count, node.sample.messages_per_second),
    figure(microseconds, node.sample.delay_p99_us),
    figure(bytes, node.sample.memory_bytes),
  ]);
  return card("Nodes", table(["Node", "#Connections", "#Events/s", "#Messages/s", "#Delay, 99th", "#Memory"], rows));
}
