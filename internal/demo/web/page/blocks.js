// Draws Block Kit much as Slack does.

import { el } from "./dom.js";

export const words = (node) => (typeof node?.text === "object" ? words(node.text) : (node?.text ?? ""));

export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

function date(seconds) {
  const then = new Date(seconds * 1000);
  const days = Math.round((new Date(then).setHours(0, 0, 0, 0) - new Date().setHours(0, 0, 0, 0)) / 864e5);
  const day = { "-1": "yesterday", 0: "today", 1: "tomorrow" }[days] ?? then.toLocaleDateString([], { dateStyle: "medium" });
  return `${day} ${clock(seconds)}`;
}

function styled(node) {
  const tag = node.style?.code ? "code" : node.style?.bold ? "strong" : node.style?.italic ? "em" : "span";
  return el(tag, words(node));
}

function link(node) {
  const text = words(node) || node.url;
  return /^https?:/.test(node.url) ? el("a", { href: node.url, target: "_blank", rel: "noreferrer" }, text) : text;
}

function field(block) {
  const { type, options = [], initial_value = "", initial_option } = block.element;
  const common = { name: block.block_id, required: !block.optional };
  if (type === "checkboxes") {
    return options.map((o) => el("span.check", el("input", { ...common, type: "checkbox", value: o.value }), words(o)));
  }
  if (type === "static_select") {
    const choices = options.map((o) => el("option", { value: o.value, selected: o.value === initial_option?.value }, words(o)));
    return el("select", common, el("option", { value: "" }, "Select an item"), choices);
  }
  return el("input", { ...common, value: initial_value, autocomplete: "off" });
}

// blocks returns elements. The surface gives names by ID, and what a press on a button does.
export function blocks(list, surface) {
  const all = (nodes, blockID) => (nodes ?? []).map((node) => one(node, blockID));
  const one = (node, blockID) => {
    const inner = () => all(node.elements, node.block_id ?? blockID);
    switch (node.type) {
      case "header": return el("h3", words(node));
      case "divider": return el("hr");
      case "rich_text": return el("div.rich", inner());
      case "rich_text_section": return el("p", inner());
      case "rich_text_list": return el("ul", inner().map((item) => el("li", item)));
      case "rich_text_quote": return el("blockquote", inner());
      case "rich_text_preformatted": return el("pre", inner());
      case "context": return el("p.context", inner());
      case "section": return el("p.rich", words(node));
      case "actions": return el("div.actions", inner());
      case "user": return el("span.mention", "@" + (surface.names[node.user_id] ?? node.user_id));
      case "usergroup": return el("span.mention", "@" + (surface.names[node.usergroup_id] ?? node.usergroup_id));
      case "date": return date(node.timestamp);
      case "link": return link(node);
      case "button":
        return el(`button.${node.style ?? ""}`, { type: "button", onclick: () => surface.press({ ...node, block_id: blockID }) }, words(node));
      case "input":
        return el("label.input", el("strong", words(node.label), node.optional && el("small", " (optional)")), field(node),
          node.hint && el("small", words(node.hint)), el("span.objection", { role: "alert" }));
      default: return styled(node);
    }
  };
  return all(list);
}
