// A user's events, newest first, by day on each place's own clock.

import { EVENT_NAMES, eventActions, pauseActions } from "../core/actions.js";
import { $, button, differs, element, quiet, redraw } from "../core/dom.js";
import { DATE, TIME, count, inZone, kindsOf } from "../core/format.js";
import { known } from "../core/known.js";
import { call } from "../core/server.js";
import { preview } from "../core/state.js";
import { placeLink } from "./rows.js";

const KINDS = { checkin: "checked in", like: "liked", dislike: "disliked", save: "saved", click: "clicked" };
const OTHERS = {
  shown: ({ poi_ids, scenario }) => `Was shown ${count(poi_ids.length, "place")}${scenario ? ` in ${scenario}` : ""}`,
  tastes: ({ categories, exclude_categories }) =>
    `Stated tastes: ${[...categories, ...(exclude_categories ?? []).map((name) => `not ${name}`)].join(", ") || "none"}`,
  merge: ({ user_id, into }) => `${user_id} was merged into ${into}`,
};

let loaded = {};
let wantedPages = 1;

/** Pages are kept until the user's record changes. */
async function load(userId) {
  const revision = known.user?.revision;
  if (loaded.userId !== userId) wantedPages = 1;
  if (loaded.userId !== userId || loaded.revision !== revision) {
    loaded = { userId, revision, pages: 0, events: [], total: 0, next: userId ? "" : null };
  }
  while (loaded.pages < wantedPages && loaded.next !== null) {
    const { events, total, next } = await call("map/history", { user_id: userId, cursor: loaded.next });
    Object.assign(loaded, { total, next, pages: loaded.pages + 1, events: [...loaded.events, ...events] });
  }
  return loaded;
}

export async function showHistory({ user }) {
  const { events, total, next } = await load(user);
  $("headline").textContent = user ? `History of ${user}` : "History";
  if (differs($("history"), [user, total, events])) {
    const about = !user
      ? "Choose a user to see their history."
      : total
        ? `${count(total, "event")}, newest first.`
        : "Nothing is stored for this user.";
    const older = button("older", { onclick: showOlder }, "Older events");
    const days = Map.groupBy(events, (event) => timeOf(event, DATE));
    redraw($("history"), quiet(about), [...days].flatMap(day), next !== null && older);
    pauseActions();
  }
  const visits = known.user?.visits ?? [];
  return { targets: visits };
}

function showOlder() {
  wantedPages = loaded.pages + 1;
  preview({});
}

const timeOf = (event, parts) => inZone(event.timestamp, event.place?.zone ?? known.zone, parts);
const day = ([date, events]) => [element("h3", {}, date), element("ol", { className: "events" }, events.map(row))];

function row(event) {
  const { type = "checkin", poi_id, timestamp, place } = event;
  const time = element("time", { className: "quiet", dateTime: timestamp }, timeOf(event, TIME));
  if (!(type in EVENT_NAMES)) return element("li", {}, time, element("p", {}, OTHERS[type]?.(event) ?? type));
  const name = place ? placeLink(place, `${type} ${poi_id} ${timestamp}`) : "A hidden or unknown place";
  const about = quiet([KINDS[type], place && kindsOf(place)[0]].filter(Boolean).join(" · "));
  const actions = eventActions(event, place ?? { poi_id, name: null, categories: [] });
  return element("li", { dataset: { type, id: poi_id } }, time, element("div", {}, name, about), actions);
}
