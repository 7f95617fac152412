// The query that a state stands for. It leaves defaults out, so that a scenario can supply them.

import { lastVisit } from "./known.js";

export const HOUR_MS = 3_600_000;

/** The chosen instant in epoch milliseconds, or null for the worker's own "now". */
export function timeOf({ time, since }) {
  return since !== null && lastVisit() ? lastVisit() + 60_000 + since * HOUR_MS : time;
}

const given = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => (value ?? null) !== null));
const timestampOf = (state) => timeOf(state) && new Date(timeOf(state)).toISOString();

function shared({ user, at, city, bbox, scenario, beta, visited, open, categories, where }) {
  const [lat, lon] = at ?? [];
  return { user_id: user, lat, lon, city, bbox, scenario, beta, include_visited: visited, open, categories, where };
}

export function listQuery(state) {
  const { k, intent, similar, next } = state;
  return given({ ...shared(state), k, timestamp: timestampOf(state), intent, similar_to: similar, from_poi_id: next });
}

export function planQuery(state) {
  return given({
    ...shared(state),
    start: timestampOf(state),
    stops: state.stops,
    hours: state.hours,
    max_km: state.km,
  });
}
