// Small helpers for the page. Text only ever enters it as text nodes, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Leaflet treats a string as markup, so tooltips and icons are given to it as nodes.
export const label = (...lines) => element("div", {}, ...lines.map((line) => element("div", {}, line)));
export const icon = (className, size, ...children) =>
  L.divIcon({ className, iconSize: [size, size], html: element("span", {}, ...children) });

/** Opens a dialog and resolves to the value of the button that closed it. */
export function prompt(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

export const number = (value) => Math.round(value).toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const nameOf = (place) => place.name ?? place.categories[0] ?? place.poi_id;
export const prefersStill = () => matchMedia("(prefers-reduced-motion: reduce)").matches;

/** How long ago an epoch millisecond was, in the largest unit that suits. */
export function ago(time) {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const units = { year: 31_557_600, day: 86_400, hour: 3600, minute: 60 };
  const unit = Object.keys(units).find((name) => seconds >= units[name]);
  return unit ? `${count(Math.floor(seconds / units[unit]), unit)} ago` : "just now";
}
