// What is on show. All of it is in the address's fragment, which no server or proxy is sent.

const text = { read: (given) => given || null, write: String };
const oneOf = (...choices) => ({ read: (given) => choices.find((each) => String(each) === given), write: String });
const between = (least, most) => ({
  read: (given) => (given && least <= given && given <= most ? Number(given) : null),
  write: String,
});
const numbers = (...limits) => ({
  read(given) {
    const values = given.split(",").map((each, at) => between(-limits[at], limits[at]).read(each));
    return values.length === limits.length && !values.includes(null) ? values : null;
  },
  write: (values) => values.join(),
});
const instant = { read: (given) => Date.parse(given) || null, write: (time) => new Date(time).toISOString() };
const json = (Kind) => ({
  read(given) {
    try {
      const value = JSON.parse(given);
      return value?.constructor === Kind && Object.keys(value).length ? value : null;
    } catch {
      return null;
    }
  },
  write: JSON.stringify,
});

/** A field that is null, or cannot be read, has its default. */
const FIELDS = {
  view: oneOf("plan", "history", "results"),
  user: text,
  city: text,
  at: numbers(90, 180),
  bbox: numbers(180, 90, 180, 90),
  time: instant,
  since: between(0, 168), // hours after the user's last check-in, in place of `time`
  intent: oneOf("checkin"),
  scenario: text,
  beta: between(0, 1),
  k: between(1, 50),
  visited: oneOf(true, false),
  open: oneOf("known", "any"),
  categories: json(Array),
  where: json(Object),
  similar: text,
  next: text,
  stops: between(1, 12),
  hours: between(1, 12),
  km: between(1, 20),
  place: text,
  map: numbers(90, 180, 19), // latitude, longitude and zoom, once the map has been moved by hand
};

/** Filters that belong to one city's places, and so are not carried to another. */
export const NO_FILTERS = { bbox: null, categories: null, where: null, similar: null, next: null };

export const state = {};
let listener = () => {};
let lastControl = null;

function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, field] of Object.entries(FIELDS)) state[name] = field.read(given.get(name) ?? "") ?? null;
}

/** The address of the present view with some changes. It always has `user`: an empty one is anyone. */
export function addressOf(changes = {}) {
  const values = { ...state, ...changes };
  values.user ??= "";
  const given = Object.keys(FIELDS).filter((name) => values[name] !== null);
  const pairs = new URLSearchParams(given.map((name) => [name, FIELDS[name].write(values[name])]));
  return `#${pairs}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
}

/** Shows changes that are not yet final, as while a slider is dragged. */
export function preview(changes) {
  Object.assign(state, changes);
  listener();
}

/** Moves to a new view, which Back leaves. Steps in a row of one `control` make a single view. */
export function go(changes, control = null) {
  const address = addressOf(changes);
  if (control && control === lastControl) history.replaceState(null, "", address);
  else if (address !== location.hash) history.pushState(null, "", address);
  lastControl = control;
  preview(changes);
}

/** Amends the present view's address, and asks nothing again. */
export function note(changes) {
  Object.assign(state, changes);
  history.replaceState(null, "", addressOf());
}

/** Calls `onChange` now and at every change. An address with no fragment starts from `first`. */
export function follow(first, onChange) {
  listener = onChange;
  window.onpopstate = () => {
    lastControl = null;
    read();
    if (!location.hash) note(first);
    listener();
  };
  window.onpopstate();
}
