// Elements are made here and nowhere else. A string becomes a text node, never markup.

export const $ = (id) => document.getElementById(id);

// el("p.note", {title: "…"}, "text", child) skips children that are false or missing.
export function el(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  if (rest[0]?.constructor === Object) Object.assign(node, rest.shift());
  node.classList.add(...classes.filter(Boolean));
  node.append(...rest.flat(Infinity).filter(Boolean));
  return node;
}

const drawn = new WeakMap();

// draw fills parent only when data has changed, so that focus, selection and typing survive.
export function draw(parent, data, render) {
  const json = JSON.stringify(data ?? null);
  if (drawn.get(parent) === json) return;
  drawn.set(parent, json);
  parent.replaceChildren(...[render(data)].flat(Infinity).filter(Boolean));
}

// drawList keeps one element for each key.
export function drawList(parent, items, key, name, render) {
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  items.forEach((item, i) => {
    const child = old.get(key(item)) ?? el(name);
    old.delete((child.dataset.key = key(item)));
    draw(child, item, render);
    if (parent.children[i] !== child) parent.insertBefore(child, parent.children[i] ?? null);
  });
  old.forEach((child) => child.remove());
}

export const count = (n, one, many = one + "s") => `${n} ${n === 1 ? one : many}`;
