// The channel, the thread, App Home and the dialogs.

import { $, count, draw, drawList, el } from "./dom.js";
import { blocks, clock, words } from "./blocks.js";

// ask shows a button's confirmation, and resolves to the answer.
function ask(confirmation, label) {
  const dialog = $("confirm");
  dialog.replaceChildren(el("form", { method: "dialog" }, el("h2", label + "?"), el("div.body", words(confirmation)),
    el("footer", el("button", { value: "no" }, "Go back"), el(`button.${confirmation.style ?? "primary"}`, { value: "yes" }, label))));
  dialog.returnValue = "no";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

function surface(state, page, ts) {
  const press = async (button) => {
    if (!button.confirm || (await ask(button.confirm, words(button)))) page.act("click", { ts, button });
  };
  return { names: state.names, press };
}

function message(m, state, page) {
  const open = (thread, text) => el("button.link", { onclick: () => page.openThread(thread) }, text);
  return [
    el("img", { src: "icon.svg", alt: "" }),
    el(`div.said.${m.private ? "private" : ""}`,
      el("header", el("strong", "Sluice"), el("span.app", "APP"), el("time", clock(parseInt(m.ts))),
        m.private && el("span", m.direct ? "Direct message" : "Only visible to you"), m.echo && open(m.thread, "replied to a thread")),
      m.blocks ? blocks(m.blocks, surface(state, page, m.ts)) : el("p.rich", m.text),
      m.file && el("a.file", { href: "files/" + m.ts, target: "_blank" }, m.file),
      m.replies > 0 && open(m.ts, count(m.replies, "reply", "replies"))),
  ];
}

// feed keeps the newest message in view, from its start, unless the visitor has scrolled away.
function feed(parent, messages, state, page) {
  const last = parent.lastElementChild;
  const unmoved = Math.abs(parent.scrollTop - (parent.dataset.rest ?? 0)) < 4 || parent.scrollHeight <= parent.clientHeight;
  const sawLast = !last || last.offsetTop < parent.scrollTop + parent.clientHeight;
  drawList(parent, messages, (m) => m.ts, "article", (m) => message(m, state, page));
  const newest = parent.lastElementChild;
  if (newest && (unmoved || (newest !== last && (sawLast || messages.at(-1).private)))) {
    parent.scrollTop = newest.offsetTop - 8;
    parent.dataset.rest = parent.scrollTop;
  }
}

function modal(state, page) {
  const dialog = $("modal");
  const { errors, ...view } = state.modal ?? {};
  if (!state.modal || state.mode === "scripted") {
    draw(dialog, null, () => []);
    return dialog.close();
  }
  const dismiss = (event) => { event.preventDefault(); page.act("dismiss"); };
  const submit = (event) => {
    event.preventDefault();
    page.act("submit", { values: Object.fromEntries(new FormData(event.target)) });
  };
  const fill = () => (dialog.querySelector("[name=id]").value = state.hint.ticket);
  draw(dialog, view, () => el("form", { onsubmit: submit },
    el("h2", el("img", { src: "icon.svg", alt: "" }), words(view.title)),
    el("div.body", blocks(view.blocks, surface(state, page, "")),
      view.blocks.some((b) => b.block_id === "id") && el("button.tip", { type: "button", onclick: fill }, "Demo: fill in " + state.hint.ticket)),
    el("footer",
      el("button", { type: "button", onclick: dismiss }, words(view.close) || "Close"),
      view.submit && el("button.primary", words(view.submit)))));
  for (const label of dialog.querySelectorAll(".input")) {
    draw(label.querySelector(".objection"), errors?.[label.control.name], (text) => text);
  }
  dialog.oncancel = dismiss;
  if (!dialog.open) dialog.showModal();
}

export function drawSlack(state, page) {
  const repliesTo = (ts) => state.messages.filter((m) => m.thread === ts);
  const channel = state.messages.filter((m) => !m.thread || m.broadcast);
  feed($("messages"), channel.map((m) => ({ ...m, echo: !!m.thread, replies: repliesTo(m.ts).length })), state, page);

  const thread = page.thread ?? state.messages.findLast((m) => m.thread)?.thread;
  $("slack").classList.toggle("threadless", !thread);
  const parent = state.messages.find((m) => m.ts === thread);
  draw($("topic"), words(parent?.blocks?.find((b) => b.type === "header")), (title) => title);
  feed($("replies"), thread ? repliesTo(thread) : [], state, page);

  draw($("home"), state.home?.blocks, (list) => blocks(list, surface(state, page, "")));
  modal(state, page);
}
