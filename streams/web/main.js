// Opens the console as soon as the worker answers, and then follows the stream.

import { $, sleep } from "./core/dom.js";
import { known } from "./core/known.js";
import { showProblem } from "./core/notices.js";
import { call } from "./core/server.js";
import { follow } from "./core/state.js";
import { showStatus } from "./core/status.js";
import { writes } from "./core/writes.js";
import { offer, showControls, startControls } from "./form/controls.js";
import { startSearch } from "./form/search.js";
import { startSnippets } from "./form/snippets.js";
import { forgetLocality, map, refresh } from "./refresh.js";
import { startPanel } from "./views/panel.js";

const POLL_MS = 1000;
const POLLS_PER_REFRESH = 3;
const STALE_MS = 15_000;

/** The sample of users is kept, so that "Someone else" goes through it in order. */
async function loadChoices() {
  const start = await call("map/start");
  const users = known.users.length < start.users.length ? start.users : known.users;
  Object.assign(known, { namespace: start.namespace, cities: start.cities, users });
  offer({ ...start, users });
  return start;
}

async function open() {
  const start = await loadChoices();
  $("namespace").textContent = start.namespace === "flaneur" ? "" : start.namespace;
  map.useBase(start);
  writes.onApplied = () => refresh({ reload: true, quietly: true });
  startControls(map.centre);
  startSearch();
  startSnippets();
  startPanel();
  follow({ user: start.users[0] ?? null }, refresh);
}

/** What a view depends on. The time is there since "now" moves, and likes and edits change no figure. */
const gist = ({ redis_bytes, ...figures }) => JSON.stringify([figures, Math.floor(Date.now() / STALE_MS)]);

/** Catches up with the stream. `seen` has the last gist, and the places when the city was drawn. */
async function keepUp(seen, status) {
  if (gist(status) === seen.gist && $("problem").hidden) return seen;
  const cities = known.cities.length;
  if (status.places !== seen.places || Date.now() - seen.choicesAt > STALE_MS || !known.users.length) {
    await loadChoices();
    forgetLocality();
    seen.choicesAt = Date.now();
  }
  if (status.places > 1.05 * seen.drawnPlaces || known.cities.length !== cities) {
    map.base.refresh(true);
    seen.drawnPlaces = status.places;
  }
  refresh({ reload: true, quietly: true });
  return { ...seen, gist: gist(status), places: status.places };
}

async function watch() {
  let seen = null;
  for (let poll = 1; ; poll++) {
    try {
      if (!document.hidden || !seen) {
        const status = await call("map/status");
        showStatus(status);
        if (!seen) await open();
        seen ??= { gist: gist(status), places: status.places, drawnPlaces: status.places, choicesAt: Date.now() };
        showControls();
        if (poll % POLLS_PER_REFRESH === 0) seen = await keepUp(seen, status);
      }
    } catch (error) {
      showProblem(error);
    }
    await sleep(POLL_MS);
  }
}

watch();
