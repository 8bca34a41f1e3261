// The live picture of nodes, pods and budgets.

import { $, count, draw, el } from "./dom.js";

function pod(p) {
  const state = p.held ? "held" : p.ready ? "ready" : "unready";
  const title = `${p.name}: ${{ held: "its budget refuses the eviction", ready: "Ready", unready: "not Ready" }[state]}`;
  return el(`li.pod.${state}`, { title }, p.name.replace(/(-[0-9a-z]+){2}$/, ""));
}

function node(n) {
  const state = n.pods?.some((p) => p.held) ? "Blocked" : n.state;
  return el(`div.node.${state.toLowerCase()}.${n.upgraded ? "upgraded" : ""}`, { title: n.name },
    el("header", el("strong", n.name.split("-").at(-1)), n.surge && el("span.tag", "surge")),
    el("p", el("span.version", n.version ?? "…"), el("span.state", state)),
    el("ul", (n.pods ?? []).map(pod)));
}

function pool(p) {
  const regular = p.nodes.filter((n) => !n.surge);
  return el("section.pool",
    el("h3", p.name, el(`span.tag.${p.state.toLowerCase()}`, p.state),
      el("small", `${regular.filter((n) => n.upgraded).length} of ${regular.length} upgraded`)),
    el("div.nodes", p.nodes.map(node)));
}

function workload(w) {
  const row = (label, value, temporary) => [el("dt", label), el("dd", value, temporary && el("span.tag.temporary", "temporary"))];
  return el(`section.workload.${w.scaled || w.relaxed ? "changed" : ""}`, el("h3", w.name), el("dl",
    row("Replicas", `${w.ready} of ${w.replicas} Ready`, w.scaled),
    row("Budget", w.budget ? el("code", w.budget) : "none", w.relaxed),
    w.budget && row("Allows", el(w.allowed ? "span.open" : "span.shut", w.allowed ? count(w.allowed, "eviction") : "no eviction"))));
}

export function drawCluster(cluster) {
  draw($("cluster"), cluster, (c) => [
    el("h2", c.name, el("span.live", "live")),
    (c.pools ?? []).map(pool),
    c.unplaced && el("section.pool", el("h3", "Waiting for a node"), el("ul", c.unplaced.map(pod))),
    (c.workloads ?? []).map(workload),
    el("ul.legend", el("li.pod.ready", "Ready"), el("li.pod.unready", "not Ready"), el("li.pod.held", "eviction refused")),
  ]);
}
