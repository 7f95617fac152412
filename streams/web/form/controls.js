// The form: each control changes the state, and shows it.

import { $, differs, element, redraw } from "../core/dom.js";
import { DATE, TIME, ago, count, inZone } from "../core/format.js";
import { known, lastVisit } from "../core/known.js";
import { HOUR_MS, timeOf } from "../core/query.js";
import { NO_FILTERS, addressOf, go, preview, state } from "../core/state.js";

const NARROW = matchMedia("(max-width: 62rem)");
const MINUTE_MS = 60_000;
/** Each slider's caption. Its id is its field, and its `value` attribute the default. */
const SLIDERS = {
  beta: (beta) => beta.toFixed(2),
  k: String,
  stops: String,
  hours: (hours) => `${hours} h`,
  km: (km) => `${km} km`,
};
/** Each menu, and the fields that go back to their defaults with it, since it supplies those. */
const MENUS = { intent: { beta: null, visited: null }, scenario: { beta: null, k: null, visited: null }, open: {} };

let answered = {};
let shownUser;

export const standAt = (at) => go({ at, city: null });

function chooseUser(userId) {
  $("user").value = userId;
  if ((userId || null) === state.user) return;
  const follows = !state.city && !state.at && !state.bbox;
  go({ user: userId || null, place: null, ...(follows && { ...NO_FILTERS, map: null }) });
}

function timeAfter(hours) {
  if ($("from-last").checked) return { since: hours, time: null };
  return { since: null, time: hours ? Math.floor(Date.now() / MINUTE_MS) * MINUTE_MS + hours * HOUR_MS : null };
}

function slide(id, changes) {
  $(id).oninput = () => preview(changes($(id).valueAsNumber));
  $(id).onchange = () => go({}, id);
}

/** `centre()` gives the middle of the map. */
export function startControls(centre) {
  $("controls").onsubmit = (event) => event.preventDefault();
  $("user").onchange = () => chooseUser($("user").value.trim());
  $("shuffle").onclick = () =>
    chooseUser(known.users[(known.users.indexOf(state.user) + 1) % known.users.length] ?? "");
  $("city").onchange = () => go({ ...NO_FILTERS, city: $("city").value || null, at: null, place: null, map: null });
  $("stand").onclick = () => standAt(centre());
  $("leave").onclick = () => go({ at: null });
  $("from-last").onchange = () => go(timeAfter(0));
  $("now").onclick = () => go({ time: null, since: null });
  $("visited").onchange = () => go({ visited: $("visited").checked });
  slide("later", timeAfter);
  for (const id of Object.keys(SLIDERS)) slide(id, (value) => ({ [id]: value }));
  for (const [id, resets] of Object.entries(MENUS)) $(id).onchange = () => go({ ...resets, [id]: $(id).value || null });
  for (const link of $("views").children) {
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(changesOf(link));
    };
  }
  NARROW.onchange = () => ($("query").open = !NARROW.matches);
  NARROW.onchange();
}

const changesOf = (link) => ({ view: link.dataset.view ?? null, place: null, map: null });

/** Fills the menus. One that has not changed is left alone, as it may be open. */
export function offer({ users, cities, scenarios }) {
  if (differs($("users"), users))
    redraw(
      $("users"),
      users.map((value) => element("option", { value })),
    );
  for (const [id, names] of [
    ["city", cities.map((city) => city.full_name).sort()],
    ["scenario", scenarios],
  ]) {
    if (differs($(id), names))
      redraw(
        $(id),
        $(id).options[0],
        names.map((name) => new Option(name, name)),
      );
  }
  $("scenario").parentNode.hidden = !scenarios.length && !state.scenario;
}

/** Defaults depend on the intent and the scenario, so the answer tells what they were. */
export function showAnswered({ beta, scenario, items }) {
  answered = { beta, k: (scenario && items?.length) || null };
}

/** A link may name a choice that the menu lacks, such as a district for a city. */
function select(menu, value) {
  if (value && ![...menu.options].some((option) => option.value === value)) menu.add(new Option(value, value));
  if (menu.value !== (value ?? "")) menu.value = value ?? "";
}

function caption(id, value, text) {
  $(id).value = value;
  $(`${id}-shown`).value = $(id).ariaValueText = text;
}

/** Brings every control and caption into line with the state, and with the clock. */
export function showControls() {
  document.body.dataset.view = state.view ?? "list";
  for (const link of $("views").children) {
    link.href = addressOf(changesOf(link));
    link.ariaCurrent = changesOf(link).view === state.view ? "page" : null;
  }
  if (shownUser !== state.user) $("user").value = (shownUser = state.user) ?? "";
  for (const id of ["city", ...Object.keys(MENUS)]) select($(id), state[id]);
  for (const [id, text] of Object.entries(SLIDERS)) {
    const value = state[id] ?? answered[id] ?? Number($(id).defaultValue);
    caption(id, value, text(value));
  }
  $("visited").checked = state.visited ?? (state.intent === "checkin" && state.view !== "plan");
  $("visited").disabled = $("from-last").disabled = !lastVisit();
  $("about-user").textContent = aboutUser();
  $("no-position").hidden = Boolean(state.at);
  $("has-position").hidden = !state.at;
  $("position").textContent = state.at?.map((degrees) => degrees.toFixed(4)).join(", ");
  showTime();
}

function showTime() {
  const [time, fromLast] = [timeOf(state), state.since !== null && lastVisit() !== null];
  const isNear = Math.abs((time ?? Date.now()) - Date.now()) < 6 * 24 * HOUR_MS;
  const text = inZone(time ?? Date.now(), known.zone, { ...(isNear ? { weekday: "long" } : DATE), ...TIME });
  caption("later", fromLast ? state.since : Math.round(((time ?? 0) - Date.now()) / HOUR_MS), text);
  $("from-last").checked = fromLast;
  $("time-origin").textContent = fromLast ? "last check-in" : "now";
  $("now").hidden = time === null;
  $("open").options[1].text = time === null ? "Open now" : "Open then";
  $("query-summary").textContent = [state.user ?? "Anyone", state.city, text].filter(Boolean).join(" · ");
}

function aboutUser() {
  const { user } = known;
  if (!state.user) return "With no user, the list is not personal.";
  if (known.userId !== state.user) return "Loading…";
  if (!lastVisit()) return user?.opinions.length ? "No check-ins yet, only opinions." : "No check-ins yet.";
  return `${count(user.checkins, "check-in")} at ${count(user.distinct_places, "place")}. Last seen ${ago(lastVisit())}.`;
}
