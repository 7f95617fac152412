// A place as a row, in a list or a day out.

import { placeActions } from "../core/actions.js";
import { button, element } from "../core/dom.js";
import { asWritten, kindsOf, nameOf } from "../core/format.js";
import { go } from "../core/state.js";
import { painted } from "./colours.js";

/** Highlights a place's row and pin. Null clears them. */
export const point = (poiId) => document.dispatchEvent(new CustomEvent("point", { detail: poiId }));

document.addEventListener("point", ({ detail }) => {
  for (const row of document.querySelectorAll(".rows > li")) row.classList.toggle("pointed", row.dataset.id === detail);
});

export const openPlace = (place) => go({ place: place.poi_id });
export const placeLink = (place, key = place.poi_id) =>
  button(`open ${key}`, { className: "name", onclick: () => openPlace(place) }, nameOf(place));

/** Whether it is open at the query's time, or null if its hours are not known. */
export function opening({ is_open, open_until }) {
  if (is_open === undefined) return null;
  return open_until ? `open until ${asWritten(open_until)}` : is_open ? "always open" : "shut";
}

/** A row gives its one distance among its `facts`, so a reason does not give another. */
export function placeRow(item, rank, facts, badge) {
  const reasons = item.reasons.map((reason) => (/^[\d.]+ k?m away$/.test(reason) ? "close by" : reason));
  const row = element(
    "li",
    { dataset: { id: item.poi_id }, style: painted(item) },
    element("span", { className: "rank" }, String(rank + 1)),
    element("div", { className: "title" }, placeLink(item), badge),
    placeActions(item),
    element("p", { className: "facts quiet" }, [...kindsOf(item), ...facts].filter(Boolean).join(" · ")),
    element(
      "ul",
      { className: "reasons" },
      reasons.map((reason) => element("li", {}, reason)),
    ),
  );
  for (const type of ["mouseenter", "focusin"]) row.addEventListener(type, () => point(item.poi_id));
  for (const type of ["mouseleave", "focusout"]) row.addEventListener(type, () => point(null));
  return row;
}
