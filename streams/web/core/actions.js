// The buttons that send events, and the guards that keep a press from sending the wrong one.

import { $, button, element } from "./dom.js";
import { nameOf } from "./format.js";
import { known } from "./known.js";
import { Notice } from "./notices.js";
import { state } from "./state.js";
import { freshSecond, write } from "./writes.js";

const PAUSE_MS = 700;
export const EVENT_NAMES = {
  checkin: "Check-in at",
  like: "Like of",
  dislike: "Dislike of",
  save: "Save of",
  click: "Click on",
};

const unsettled = new Set();
const updates = new WeakMap();
let pause = null;

/** Ignores presses for a moment: after one, and when rows have moved under the pointer. */
export function pauseActions() {
  clearTimeout(pause);
  pause = setTimeout(() => {
    pause = null;
    updateActions();
  }, PAUSE_MS);
  updateActions();
}

export function updateActions() {
  for (const node of document.querySelectorAll(".action")) updates.get(node)();
}

const isChosen = (userId) => state.user === userId && [$("user").value, $("user").value.trim()].includes(userId);

/** A button that is only ever for the user whose data it was drawn from. */
function action(name, properties, caption, act, isPressed) {
  const { userId } = known;
  const key = JSON.stringify([userId, name]);
  const isBlocked = () => pause !== null || unsettled.has(key);
  const node = button(name, properties, caption);
  node.classList.add("action");
  updates.set(node, () => {
    node.ariaDisabled = String(isBlocked());
    node.classList.toggle("waiting", unsettled.has(key));
    if (isPressed) node.ariaPressed = String(isPressed());
  });
  updates.get(node)();
  node.onclick = async () => {
    if (!isChosen(userId))
      return new Notice().failed(`Nothing was sent: that button was for ${userId}, who is no longer the chosen user.`);
    if (isBlocked()) return;
    unsettled.add(key);
    pauseActions();
    await act(userId);
    unsettled.delete(key);
    updateActions();
  };
  return node;
}

function add(type, userId, place) {
  const event = { type, user_id: userId, poi_id: place.poi_id, timestamp: freshSecond() };
  return write([event], `${EVENT_NAMES[type]} ${nameOf(place)} for ${userId}`, () => takeBack([event], userId, place));
}

function takeBack(events, userId, place) {
  const undos = events.map(({ type, poi_id, timestamp }) => ({
    type: "undo",
    of: type,
    user_id: userId,
    poi_id,
    timestamp,
  }));
  return write(
    undos,
    `Undoing the ${EVENT_NAMES[events[0].type].replace(/./, (first) => first.toLowerCase())} ${nameOf(place)} for ${userId}`,
  );
}

/** Pressed while the user holds this opinion, and then a press takes it back. */
function opinionButton(type, caption, place, row) {
  const held = () => known.user?.opinions.filter((each) => each.type === type && each.poi_id === place.poi_id) ?? [];
  const act = (userId) => (held().length ? takeBack(held(), userId, place) : add(type, userId, place));
  const properties = { className: `icon ${type}`, title: caption, ariaLabel: `${caption} ${nameOf(place)}` };
  return action(`${type} ${place.poi_id} ${row}`, properties, "", act, () => held().length > 0);
}

const group = (...buttons) => element("div", { className: "actions" }, ...buttons);
const opinionButtons = (place, row = "") => [
  opinionButton("like", "Like", place, row),
  opinionButton("dislike", "Dislike", place, row),
];

/** Like, Dislike and Check in, or null with no user. */
export function placeActions(place) {
  const properties = { className: "check-in", ariaLabel: `Check in at ${nameOf(place)}` };
  const checkIn = () =>
    action(`checkin ${place.poi_id}`, properties, "Check in", (userId) => add("checkin", userId, place));
  return known.userId && group(opinionButtons(place), checkIn());
}

/** Undo for a stored event, and Like and Dislike too if it is a visit. */
export function eventActions({ type = "checkin", poi_id, timestamp }, place) {
  const event = { type, poi_id, timestamp };
  const properties = { ariaLabel: `Undo: ${EVENT_NAMES[type]} ${nameOf(place)}` };
  const undo = action(`undo ${JSON.stringify(event)}`, properties, "Undo", (userId) =>
    takeBack([event], userId, place),
  );
  return group(type === "checkin" && opinionButtons(place, timestamp), undo);
}
