// Joins the form, the map and the list, and keeps them current.

import { Controls } from "./controls.js";
import { $, count, nameOf, prompt } from "./dom.js";
import { CityMap } from "./map.js";
import { Results } from "./results.js";
import { call } from "./server.js";
import { showStatus } from "./status.js";

const POLL_MS = 1000;
const POLLS_PER_REFRESH = 3;

const controls = new Controls();
const map = new CityMap($("map"), {
  position: stand,
  point,
  choose: (poiId) => results.highlight(poiId, { scroll: true }),
  error: report,
});
const results = new Results({
  point,
  locate: (item) => map.panTo(item),
  checkIn: (item) => checkIn(item).catch(report),
  filter(category) {
    controls.category = category;
    refresh();
  },
});

let users = [];
let shown = null;
let wanted = null;
let asking = false;
let mayCheckIn = false;

function report(error) {
  $("problem").textContent = error?.message ?? "";
  $("problem").hidden = !error;
}

function point(poiId) {
  map.pins.highlight(poiId);
  results.highlight(poiId);
}

/**
 * Asks again, one request at a time however fast a slider moves. `afresh` is for a new user or
 * city, `reload` fetches the user again, and `quietly` is for changes that nobody here made.
 */
async function refresh({ quietly = false, ...options } = {}) {
  wanted = { ...wanted, ...options, quietly: quietly && (wanted?.quietly ?? true) };
  controls.describe();
  if (asking) return;
  asking = true;
  while (wanted) {
    const next = wanted;
    wanted = null;
    if (!next.quietly) $("results").ariaBusy = "true";
    await ask(next).then(() => report(null), report);
  }
  $("results").ariaBusy = "false";
  asking = false;
}

async function ask({ afresh, reload, quietly, after }) {
  if (after) await call("recommend", { ...controls.query, k: 1, after });
  if (afresh || reload) {
    controls.user = controls.userId && (await call("map/user", { user_id: controls.userId }));
    map.showUser(controls.user);
  }
  const { query, category } = controls;
  const [answer, plain] = await Promise.all([query, { ...query, beta: 0 }].map((q) => call("recommend", q)));
  const { items } = answer;
  const arrived = items.length > 0 && (answer.city !== shown?.city || !shown?.items.length);
  if (arrived) controls.zone = await call("map/zone", items[0]);
  controls.describe();

  if (quietly && shown && gist(answer) === gist(shown)) return;
  results.show(answer, plain, { category, compare: !afresh && !arrived });
  map.pins.show(items, results.colourOf);
  $("empty").hidden = items.length > 0;
  if (afresh || arrived) map.frame(items, controls.user?.visits);
  else if (!quietly && !map.shows(items)) map.frame([...items, ...(controls.position ? [controls.position] : [])]);
  if (!quietly) {
    const first = items.length ? `, first ${nameOf(items[0])}` : "";
    $("announcement").textContent = `${count(items.length, "place")}${first}. Coverage ${answer.coverage.toFixed(2)}.`;
  }
  shown = answer;
}

/** What must change for the list to be redrawn under the reader's eyes. */
function gist({ user_id, personalized, beta, items }) {
  return JSON.stringify([user_id, personalized, beta, items.map((item) => [item.poi_id, item.name])]);
}

function pick(userId) {
  $("user").value = userId ?? "";
  Object.assign(controls, { userId: userId || null, category: null });
  history.replaceState(null, "", `#${new URLSearchParams({ user: userId ?? "" })}`);
  refresh({ afresh: true });
}

function stand(position, options) {
  controls.position = position;
  if (position) $("city").value = "";
  map.showPosition(position);
  refresh(options);
}

async function checkIn(item) {
  const userId = shown.user_id;
  mayCheckIn ||= (await prompt($("confirm"))) === "yes";
  if (!mayCheckIn) return;
  const checkin = { user_id: userId, poi_id: item.poi_id, timestamp: new Date().toISOString() };
  const { receipts: after } = await call("events", checkin);
  controls.returnToNow();
  stand(null, { after, reload: true });
}

async function loadChoices() {
  const start = await call("map/start");
  users = start.users;
  controls.offer(start);
  return start;
}

async function open() {
  const start = await loadChoices();
  $("namespace").textContent = start.namespace === "flaneur" ? "" : start.namespace;
  if (start.tile_url) map.useTiles(start.tile_url, start.tile_attribution);
  else map.useBackdrop();
  window.onhashchange = () => pick(new URLSearchParams(location.hash.slice(1)).get("user") ?? users[0]);
  window.onhashchange();
}

/** Opens the page as soon as the worker answers, then follows the stream. */
async function watch() {
  let seen = null;
  for (let poll = 0; ; poll++) {
    try {
      if (!document.hidden || !seen) {
        const status = await call("map/status");
        showStatus(status);
        if (!seen) await open();
        seen ??= status;
        if (poll % POLLS_PER_REFRESH === 0) seen = await follow(seen, status);
      }
    } catch (error) {
      report(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** Catches up with what has changed between two statuses. */
async function follow(seen, status) {
  const grown = status.places > 1.05 * seen.places;
  if (grown || (!users.length && status.users)) {
    await loadChoices();
    map.refreshBackdrop(true);
  }
  const moved = ["checkins", "model_version"].some((figure) => status[figure] !== seen[figure]);
  if (moved || !shown?.items.length || !$("problem").hidden) refresh({ quietly: true, reload: true });
  return { ...status, places: grown ? status.places : seen.places };
}

$("controls").onsubmit = (event) => event.preventDefault();
$("user").onchange = () => pick($("user").value);
$("shuffle").onclick = () => pick(users[(users.indexOf(controls.userId) + 1) % users.length]);
$("stand").onclick = () => stand(map.centre);
$("leave").onclick = () => stand(null);
$("city").onchange = () => stand(null, { afresh: true });
for (const id of ["hours", "from-last", "beta", "k", "visited"]) $(id).oninput = () => refresh();
watch();
