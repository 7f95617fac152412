// The ranked list, its categories and its coverage.

import { pauseActions } from "../core/actions.js";
import { $, button, differs, element, prefersStill, redraw } from "../core/dom.js";
import { count, distance, nameOf, shortName } from "../core/format.js";
import { known } from "../core/known.js";
import { listQuery } from "../core/query.js";
import { call } from "../core/server.js";
import { toggleCategory } from "../form/filters.js";
import { assignColours, categoryOf, painted } from "./colours.js";
import { opening, placeRow } from "./rows.js";

let ranks = new Map();

export async function showList(asked, quietly) {
  const query = listQuery(asked);
  const [answer, plain] = await Promise.all([query, { ...query, beta: 0 }].map((each) => call("recommend", each)));
  const { items } = answer;
  assignColours(items);
  // A change that nobody here made redraws the list only if its reader would care.
  const hasChanged = differs($("places"), [known.userId, items.map((item) => [item.poi_id, item.name, opening(item)])]);
  if (hasChanged || !quietly) {
    showSummary(answer, plain, asked.categories ?? []);
    showRows(items, !differs($("list"), [asked.user, answer.city]));
    if (hasChanged && ranks.size) pauseActions();
    ranks = new Map(items.map((item, rank) => [item.poi_id, rank]));
  }
  return { answer, pins: items, context: known.user?.visits };
}

/** `plain` is the answer at β = 0. */
function showSummary({ items, coverage, diversity }, plain, chosen) {
  $("summary").hidden = !items.length;
  $("coverage").textContent = coverage.toFixed(2);
  $("lift").textContent = plain.coverage ? `${(coverage / plain.coverage).toFixed(2)}×` : "–";
  $("diversity").textContent = diversity.toFixed(2);
  redraw($("gains"), items.map(gain));
  const groups = [...Map.groupBy(items, categoryOf)].filter(([name]) => name);
  redraw(
    $("categories"),
    groups.map(([name, same]) => chip(name, same, chosen.includes(name))),
  );
}

function gain(item) {
  const title = `${nameOf(item)} adds ${item.coverage_gain.toFixed(3)} to the coverage`;
  return element("span", { title, style: { ...painted(item), "flex-grow": 1000 * item.coverage_gain } });
}

function chip(name, items, isPressed) {
  const properties = {
    className: "chip",
    ariaPressed: String(isPressed),
    style: painted(items[0]),
    onclick: () => toggleCategory(name),
  };
  return button(name, properties, shortName(name), items.length > 1 && element("b", {}, ` ${items.length}`));
}

/** With `compare`, each place shows how it moved. */
function showRows(items, compare) {
  const tops = new Map([...$("places").children].map((row) => [row.dataset.id, row.offsetTop]));
  const row = (item, rank) => {
    const away = item.distance_km !== undefined && distance(item.distance_km);
    const facts = [away, opening(item), `relevance ${item.relevance.toFixed(2)}`];
    return placeRow(item, rank, facts, compare && ranks.size > 0 && movement(ranks.get(item.poi_id), rank));
  };
  redraw($("places"), items.map(row));
  if (!compare || prefersStill()) return;
  for (const each of $("places").children) {
    const top = tops.get(each.dataset.id);
    const frames = top === undefined ? { opacity: [0, 1] } : { translate: [`0 ${top - each.offsetTop}px`, "0 0"] };
    each.animate(frames, { duration: 300, easing: "ease-out" });
  }
}

function movement(was, rank) {
  if (was === rank) return null;
  if (was === undefined) return element("span", { className: "moved new" }, "new");
  const [way, arrow, steps] = was > rank ? ["up", "↑", was - rank] : ["down", "↓", rank - was];
  const properties = { className: `moved ${way}`, role: "img", ariaLabel: `${way} ${count(steps, "place")}` };
  return element("span", properties, arrow + steps);
}
