// Polls the server for what the visitor's person can see, and sends back what they do.

import { $, draw, el } from "./dom.js";
import { drawCluster } from "./cluster.js";
import { drawSlack } from "./slack.js";

const pollEvery = 250;
let state = {};
let user = "";
let toastTimer;

const page = {
  // thread is the one that the visitor opened. Until then the newest is shown.
  thread: undefined,

  openThread(ts) {
    page.thread = ts;
    document.body.classList.toggle("in-thread", !!ts);
    render();
  },

  async act(verb, fields) {
    try {
      const reply = await fetch(verb, { method: "POST", body: JSON.stringify({ user, ...fields }) });
      if (!reply.ok) toast(await reply.text());
      return reply.ok;
    } catch {
      toast("the demo has stopped; run sluice demo --web again");
    }
  },
};

function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 5000);
}

function showTab(tab) {
  document.body.dataset.tab = tab;
  page.openThread(undefined);
  if (tab === "home") page.act("home");
}

function become(id) {
  user = id;
  if (document.body.dataset.tab === "home") page.act("home");
}

function send(text, as = user) {
  become(as);
  showTab("channel");
  return page.act("type", { text });
}

function hint({ text, user: actor, commands = [] }) {
  const switchTo = () => { become(actor); showTab("channel"); };
  return [
    el("p", text),
    el("div.tries",
      actor && actor !== state.user && el("button.go", { onclick: switchTo }, "Switch to " + state.names[actor]),
      actor === state.user && commands.map((line) => el("button.command", { title: "Send this command", onclick: () => send(line) }, line)),
      state.mode === "untouched" && el("button.quiet", { id: "watch", onclick: () => page.act("watch") }, "or watch the story play")),
  ];
}

function render() {
  if (!state.take) return;
  draw($("scenario"), [state.scenario, state.scenarios], () =>
    state.scenarios.map((name) => el("option", { selected: name === state.scenario }, name)));
  draw($("roles"), state.user, () => [el("span", "You are"), state.roles.map((id) =>
    el("button", { value: id, ariaPressed: String(id === state.user), onclick: () => become(id) }, state.names[id]))]);
  [...$("steps").children].forEach((step, i) => {
    step.className = i < state.hint.step ? "done" : "";
    step.ariaCurrent = i === state.hint.step ? "step" : null;
  });
  draw($("hint"), [state.hint, state.user, state.mode], () => hint(state.hint));
  drawSlack(state, page);
  drawCluster(state.cluster);
}

async function poll() {
  const reply = await fetch("state?user=" + user).catch(() => null);
  document.body.classList.toggle("waiting", !reply?.ok);
  const next = reply?.ok && (await reply.json().catch(() => null));
  if (next && state.take && next.take !== state.take) return location.reload();
  if (next) {
    state = next;
    user ||= state.user;
    render();
  }
  setTimeout(poll, pollEvery);
}

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  if (await send($("line").value)) $("line").value = "";
};
$("scenario").onchange = $("restart").onclick = () => page.act("start", { text: $("scenario").value });
$("leave").onclick = () => page.openThread(undefined);
for (const tab of $("tabs").children) tab.onclick = () => showTab(tab.dataset.tab);
poll();
