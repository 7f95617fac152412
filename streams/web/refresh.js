// Fetches and draws the view that the state asks for.

import { updateActions } from "./core/actions.js";
import { $ } from "./core/dom.js";
import { known } from "./core/known.js";
import { showProblem } from "./core/notices.js";
import { call } from "./core/server.js";
import { state } from "./core/state.js";
import { showAnswered, showControls } from "./form/controls.js";
import { offerFilters, showFilters } from "./form/filters.js";
import { CityMap } from "./map/map.js";
import { showHeading } from "./views/heading.js";
import { showHistory } from "./views/history.js";
import { showList } from "./views/list.js";
import { arrangePanel } from "./views/panel.js";
import { showPlace } from "./views/place.js";
import { showPlan } from "./views/plan.js";
import { showResults } from "./views/results.js";

const VIEWS = { list: showList, plan: showPlan, history: showHistory };
/** Errors that asking again would not mend, so the last answer is taken down. */
const REFUSALS = /^(invalid|unknown|ambiguous|unsupported)_/;

export const map = new CityMap();
let wanted = null;
let asking = null;
let locality = null;

/**
 * Asks again, one request at a time however fast a slider moves, and resolves once the view is
 * current. `reload` fetches the user again, and `quietly` is for changes that nobody here made.
 */
export function refresh({ reload = false, quietly = false } = {}) {
  wanted = { reload: reload || wanted?.reload, quietly: quietly && (wanted?.quietly ?? true) };
  if (!quietly) $("results").ariaBusy = "true";
  showControls();
  showFilters();
  return (asking ??= catchUp());
}

/** The city's filters will be fetched again. */
export function forgetLocality() {
  locality = null;
}

async function catchUp() {
  while (wanted) {
    const options = wanted;
    wanted = null;
    await ask({ ...state }, options).then(() => showProblem(null), showProblem);
    showControls();
  }
  $("results").ariaBusy = "false";
  asking = null;
}

async function ask(asked, { reload, quietly }) {
  if (reload || known.userId !== asked.user) {
    const user = asked.user && (await call("map/user", { user_id: asked.user }));
    Object.assign(known, { user, userId: asked.user });
    map.showUser(user);
    updateActions();
  }
  if (asked.view === "results") return showResults();
  try {
    const [drawn, place] = await Promise.all([
      VIEWS[asked.view ?? "list"](asked, quietly),
      asked.place && showPlace(asked),
    ]);
    await draw(asked, drawn, place);
  } catch (error) {
    if (REFUSALS.test(error.code)) await draw(asked, null, null);
    throw error;
  }
}

async function draw(asked, drawn, place) {
  const { answer = null, pins = [], context = [] } = drawn ?? {};
  if (answer) showAnswered(answer);
  if (!drawn) $("headline").textContent = "This query has no answer";
  await showHeading(answer, pins);
  arrangePanel(asked, drawn);
  const anchor = anchorOf(asked, pins);
  const subject = [asked.view, asked.user, asked.city, answer?.city, asked.similar, asked.next, !pins.length];
  map.show({ ...drawn, context: anchor ? [anchor, ...context] : context, place, subject });
  if (anchor) await localise(anchor, answer?.city);
}

/** A position in the city that the query is about, even if its answer is empty. */
function anchorOf({ at, bbox, city }, pins) {
  if (pins.length) return pins[0];
  if (at) return { lat: at[0], lon: at[1] };
  if (bbox) return { lat: (bbox[1] + bbox[3]) / 2, lon: bbox[0] < bbox[2] ? (bbox[0] + bbox[2]) / 2 : bbox[0] };
  const named = known.cities.find((each) => each.full_name === city || each.name === city);
  return named ?? known.user?.visits.find((visit) => visit.lat !== null) ?? known.cities[0];
}

/** Fetches the clock and the filters of a city, on coming to it. */
async function localise({ lat, lon }, city) {
  const key = [city, Math.round(lat), Math.round(lon)].join();
  if (key === locality) return;
  const [zone, filters] = await Promise.all(["map/zone", "map/filters"].map((path) => call(path, { lat, lon })));
  [locality, known.zone] = [key, zone];
  offerFilters(filters);
}
