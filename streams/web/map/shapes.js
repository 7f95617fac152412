// Leaflet treats a string as markup, so tooltips and icons are given to it as nodes.

import { element } from "../core/dom.js";

export const label = (...lines) =>
  element(
    "div",
    { className: "label" },
    lines.map((line) => element("div", {}, line)),
  );
export const icon = (className, size, ...children) =>
  L.divIcon({ className, iconSize: [size, size], html: element("span", {}, ...children) });
export const located = (thing) => thing.lat !== null;

/** The panel offers the same by keyboard, so what is drawn stays out of the tab order. */
export const untabbed = (layer) => layer.on("add", () => layer.getElement().setAttribute("tabindex", "-1"));

/** A tooltip is centred on its anchor. This slides it sideways or down to keep it inside the map. */
export function keepInside(tooltip, map) {
  const node = tooltip.getElement();
  node.style.translate = "";
  const [box, frame] = [node.getBoundingClientRect(), map.getContainer().getBoundingClientRect()];
  const right = Math.max(frame.left - box.left, 0) + Math.min(frame.right - box.right, 0);
  node.style.translate = `${right}px ${box.top < frame.top ? box.height + 40 : 0}px`;
}
