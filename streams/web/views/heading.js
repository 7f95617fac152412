// What tops an answer: whom it is for, the filters in force, and advice if it is empty.

import { $, button, differs, element, redraw } from "../core/dom.js";
import { nameOf, shortName, valueText } from "../core/format.js";
import { known } from "../core/known.js";
import { call } from "../core/server.js";
import { NO_FILTERS, go, state } from "../core/state.js";
import { setCondition, toggleCategory } from "../form/filters.js";

const names = new Map();

async function nameFor(poiId) {
  const key = JSON.stringify([state.user, poiId]);
  if (!names.has(key)) names.set(key, await call("map/place", { poi_id: poiId, user_id: state.user }));
  return names.get(key) ? nameOf(names.get(key)) : poiId;
}

/** Each filter in force, as [its caption, what removes it]. */
async function inForce() {
  const { categories, where, bbox, open, similar, next, view } = state;
  const unset = (name) => () => go({ [name]: null });
  return [
    similar && !view && [`like ${await nameFor(similar)}`, unset("similar")],
    next && !view && [`after ${await nameFor(next)}`, unset("next")],
    bbox && ["this area", unset("bbox")],
    open === "known" && ["known to be open", unset("open")],
    ...(categories ?? []).map((name) => [shortName(String(name)), () => toggleCategory(name)]),
    ...Object.entries(where ?? {}).map(([name, value]) => [
      `${name}: ${valueText(value)}`,
      () => setCondition(name, null),
    ]),
  ].filter(Boolean);
}

function advice(isFiltered) {
  const clear = button(
    "clear",
    { className: "link", onclick: () => go({ ...NO_FILTERS, open: null }) },
    "Remove the filters",
  );
  if (!known.cities.length)
    return [
      "No place is known yet. Send check-ins with ",
      element("code", {}, "flaneur publish"),
      " and they will appear here.",
    ];
  if (isFiltered) return ["No place here fits these filters. ", clear];
  if (state.view === "plan")
    return ["No stop fits. Try another start time, a longer walk, or a position nearer to places."];
  return [
    `Nothing here is open and new to this user${state.at ? ", within a day’s trip of this position" : ""}. Try another time or city.`,
  ];
}

/** `answer` is null if the query was refused. */
export async function showHeading(answer, places) {
  const filters = state.view === "history" ? [] : await inForce();
  const variant =
    answer?.scenario && `Scenario ${answer.scenario}${answer.variant ? `, variant ${answer.variant}` : ""}`;
  const notes = [variant, ...(answer?.warnings ?? [])].filter(Boolean);
  const isEmpty = Boolean(answer) && !places.length;
  if (answer) {
    const who = `${state.view === "plan" ? "A day out for" : "For"} ${answer.personalized ? answer.user_id : "anyone"}`;
    $("headline").textContent = answer.city ? `${who} in ${answer.city}` : who;
  }
  if (!differs($("in-force"), [filters, notes, isEmpty && advice(filters.length > 0)[0]])) return;
  const chip = ([caption, onclick]) =>
    button(caption, { className: "chip", ariaLabel: `Remove the filter ${caption}`, onclick }, caption, " ✕");
  redraw($("in-force"), filters.map(chip));
  redraw(
    $("notes"),
    notes.map((note) => element("li", {}, note)),
  );
  redraw($("empty"), isEmpty && advice(filters.length > 0));
}
