// One place: what is known of it, where it stands in the current list, and the places around it.

import { placeActions } from "../core/actions.js";
import { $, button, differs, element, quiet, redraw } from "../core/dom.js";
import { count, kindsOf, nameOf, valueText } from "../core/format.js";
import { known } from "../core/known.js";
import { listQuery } from "../core/query.js";
import { call } from "../core/server.js";
import { NO_FILTERS, go } from "../core/state.js";
import { busyChart } from "./charts.js";
import { opening, placeLink } from "./rows.js";

const RELATED = 5;
/** The form's own words for the filters that the worker names by their query fields. */
const KEPT_OUT = {
  unknown: "it is private, closed, or too little visited to be offered",
  visited: "the user has been there. Tick “Include places already visited”",
  intent: "it is an errand. Choose its category, or ask where they will check in",
  open: "it is not known to be open at that time",
  too_far: "it is more than a day’s trip away",
  categories: "it is not of the chosen categories",
  where: "it lacks the chosen attributes",
  bbox: "it is outside the searched area",
  city: "it is outside the chosen city",
};

/** Resolves to the place, or to null if there is none that this user may see. */
export async function showPlace(asked) {
  const place = await call("map/place", { poi_id: asked.place, user_id: asked.user });
  const parts = place ? await askAbout(place, listQuery(asked)) : [];
  if (differs($("place-body"), [asked.place, known.userId, place, parts])) {
    $("place-name").textContent = place ? nameOf(place) : "No such place";
    redraw(
      $("place-body"),
      place ? describe(place, ...parts) : quiet("It is unknown, or it is private and this user has not been there."),
    );
  }
  return place;
}

async function askAbout({ poi_id, public: isPublic }, query) {
  const { user_id, timestamp } = query;
  const items = async (fields) => (isPublic ? (await call("recommend", { user_id, timestamp, ...fields })).items : []);
  const brief = (found) => found.map((item) => ({ poi_id: item.poi_id, name: item.name, categories: item.categories }));
  const [{ explanations }, [own], similar, next] = await Promise.all([
    call("recommend", { ...query, explain: [poi_id] }),
    items({ user_id: null, poi_ids: [poi_id], open: "any" }),
    items({ similar_to: poi_id, k: RELATED }),
    items({ from_poi_id: poi_id, k: RELATED }),
  ]);
  return [standing(explanations[0]), own && opening(own), brief(similar), brief(next)];
}

function standing({ listed, rank, filter, held_back, message }) {
  if (listed) return `It is number ${rank} in the list.`;
  if (filter) return `It is not in the list: ${KEPT_OUT[filter] ?? message}.`;
  return `It is not in the list. It would be number ${rank}${held_back.length ? `: ${held_back.join("; ")}` : ""}.`;
}

const section = (id, title, ...children) => element("section", { id }, element("h3", {}, title), ...children);

function describe(place, why, isOpen, similar, next) {
  const visitors = place.public ? count(place.visitors, "visitor") : "shown only because this user has been here";
  const attributes = Object.entries(place.attributes).map(
    ([name, value]) => `${name.replaceAll("_", " ")}: ${valueText(value)}`,
  );
  const rules = place.hours?.split(";").map((rule) => element("p", {}, rule));
  return [
    quiet([...kindsOf(place), place.city, visitors].filter(Boolean).join(" · ")),
    placeActions(place),
    element("p", { id: "standing" }, why),
    section("opening-hours", "Hours", rules ?? quiet("Not known."), isOpen && quiet(`At the chosen time: ${isOpen}.`)),
    attributes.length > 0 &&
      section(
        "place-attributes",
        "Attributes",
        element(
          "ul",
          { className: "chips" },
          attributes.map((text) => element("li", { className: "chip" }, text)),
        ),
      ),
    place.public &&
      section(
        "busy",
        "Busy times",
        place.busy_hours ? busyChart(place.busy_hours) : quiet("Too few people have been to say."),
      ),
    place.public && related("similar", "Similar places", place, similar),
    place.public && related("next", "Where people go next", place, next),
  ];
}

/** `field` is the state's field that asks the same question of the main list. */
function related(field, title, place, items) {
  const row = (item) =>
    element(
      "li",
      {},
      placeLink(item, `${field} ${item.poi_id}`),
      element("span", { className: "quiet" }, kindsOf(item)[0]),
    );
  const onclick = () =>
    go({ ...NO_FILTERS, [field]: place.poi_id, view: null, place: null, city: null, at: null, map: null });
  const all = button(field, { className: "link", ariaLabel: `${title}: show on the map`, onclick }, "Show on the map");
  return section(
    field,
    title,
    items.length ? [element("ul", { className: "related" }, items.map(row)), all] : quiet("None is open at that time."),
  );
}
