// A day out: its timeline and its stops.

import { pauseActions } from "../core/actions.js";
import { $, differs, element, figures, redraw } from "../core/dom.js";
import { asWritten, distance, nameOf } from "../core/format.js";
import { known } from "../core/known.js";
import { planQuery } from "../core/query.js";
import { call } from "../core/server.js";
import { assignColours, painted } from "./colours.js";
import { opening, placeRow } from "./rows.js";

const minutes = (from, to) => Math.round((Date.parse(to) - Date.parse(from)) / 60_000);
const span = ({ arrive, leave }) => `${asWritten(arrive)}–${asWritten(leave)}`;

export async function showPlan(asked) {
  const answer = await call("plan", planQuery(asked));
  const { stops } = answer;
  assignColours(stops);
  if (differs($("plan"), [known.userId, stops.map((stop) => [stop.poi_id, stop.name, span(stop), stop.walk_km])])) {
    redraw(
      $("plan"),
      stops.length > 0 && [summary(answer), element("ol", { id: "itinerary", className: "rows" }, stops.map(row))],
    );
    pauseActions();
  }
  return { answer, pins: stops, isRoute: true };
}

function summary({ stops, walk_km }) {
  const [arrive, leave] = [stops[0].arrive, stops.at(-1).leave];
  const day = asWritten(arrive, { weekday: "long" });
  const ends = element(
    "div",
    { className: "ends quiet" },
    [arrive, leave].map((time) => element("span", {}, asWritten(time))),
  );
  return element(
    "div",
    { className: "summary" },
    figures(
      [day, span({ arrive, leave })],
      ["Stops", String(stops.length)],
      ["On foot", walk_km ? distance(walk_km) : "–"],
    ),
    element("div", {}, element("div", { id: "timeline", ariaHidden: "true" }, stops.flatMap(blocks)), ends),
  );
}

/** A stay, and the gap before it, each as wide as it is long. */
function blocks(stop, rank, stops) {
  const gap = rank > 0 && element("i", { style: { "flex-grow": minutes(stops[rank - 1].leave, stop.arrive) } });
  const style = { ...painted(stop), "flex-grow": minutes(stop.arrive, stop.leave) };
  return [gap, element("span", { title: `${nameOf(stop)}, ${span(stop)}`, style }, String(rank + 1))];
}

function row(stop, rank) {
  const node = placeRow(stop, rank, [opening(stop)]);
  const walk =
    stop.walk_km !== undefined && element("span", { className: "quiet" }, ` after ${distance(stop.walk_km)} on foot`);
  node.prepend(element("p", { className: "when" }, element("time", { dateTime: stop.arrive }, span(stop)), walk));
  return node;
}
