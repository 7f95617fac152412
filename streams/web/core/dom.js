// Small helpers for the page. Text only ever enters it as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

/** Children that are null, undefined or false are left out. `dataset` and `style` take objects. */
export function element(tag, { dataset, style = {}, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, dataset);
  for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat().filter((child) => (child ?? false) !== false);

/** The key lets keyboard focus find the same button once it has been redrawn. */
export const button = (key, { dataset, ...properties }, ...children) =>
  element("button", { type: "button", dataset: { key, ...dataset }, ...properties }, ...children);

export const quiet = (...children) => element("p", { className: "quiet" }, ...children);

/** A row of [caption, value] pairs. */
export function figures(...pairs) {
  const figure = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", { className: "figures" }, pairs.map(figure));
}

/** Replaces a node's children, and keeps the keyboard's place among them. */
export function redraw(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...present(children));
  if (!key) return;
  const keyed = [...node.querySelectorAll("[data-key]")];
  (keyed.find((each) => each.dataset.key === key) ?? keyed[0])?.focus({ preventScroll: true });
}

const drawn = new WeakMap();

/** Whether a node was last drawn from other data. Redrawing from the same would disturb its reader. */
export function differs(node, data) {
  const before = drawn.get(node);
  return drawn.set(node, JSON.stringify(data)).get(node) !== before;
}

/** Opens a dialog and resolves to the value of the button that closed it. */
export function prompt(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const prefersStill = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
