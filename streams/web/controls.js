// The form, and the query that it stands for.

import { $, ago, count, element } from "./dom.js";

const HOUR_MS = 3_600_000;

export class Controls {
  userId = null;
  /** What the worker knows of the user, or null. */
  user = null;
  position = null;
  category = null;
  /** The time zone of the city on show. */
  zone = "UTC";

  get lastVisit() {
    const visit = this.user?.visits[0];
    return visit ? Date.parse(visit.timestamp) : null;
  }

  /** The chosen instant in epoch milliseconds, or null for the worker's own "now". */
  get time() {
    const later = $("hours").valueAsNumber * HOUR_MS;
    if ($("from-last").checked && this.lastVisit) return this.lastVisit + 60_000 + later;
    return later ? Date.now() + later : null;
  }

  get query() {
    return {
      user_id: this.userId,
      k: $("k").valueAsNumber,
      beta: $("beta").valueAsNumber,
      timestamp: this.time && new Date(this.time).toISOString(),
      lat: this.position?.lat,
      lon: this.position?.lng,
      city: $("city").value || null,
      categories: this.category && [this.category],
      include_visited: $("visited").checked,
    };
  }

  offer({ users, cities }) {
    $("users").replaceChildren(...users.map((value) => element("option", { value })));
    const chosen = $("city").value;
    const options = cities.map(({ full_name }) => new Option(full_name, full_name));
    $("city").replaceChildren($("city").options[0], ...options);
    $("city").value = chosen;
  }

  returnToNow() {
    $("hours").value = 0;
    $("from-last").checked = false;
  }

  /** Brings every caption into line. */
  describe() {
    const clock = { timeZone: this.zone, weekday: "long", hour: "2-digit", minute: "2-digit" };
    const shown = {
      hours: new Date(this.time ?? Date.now()).toLocaleString("en-GB", clock),
      beta: $("beta").valueAsNumber.toFixed(2),
      k: $("k").value,
    };
    for (const [id, text] of Object.entries(shown)) $(`${id}-shown`).value = $(id).ariaValueText = text;
    $("from-last").disabled = $("visited").disabled = !this.user;
    $("time-origin").textContent = $("from-last").checked && this.lastVisit ? "last check-in" : "now";
    $("about-user").textContent = this.#aboutUser();
    $("no-position").hidden = Boolean(this.position);
    $("has-position").hidden = !this.position;
    $("position").textContent = this.position && `${this.position.lat.toFixed(4)}, ${this.position.lng.toFixed(4)}`;
  }

  #aboutUser() {
    const { user } = this;
    if (!this.userId) return "With no user, the list is not personal.";
    if (!user) return "No check-ins yet, so the list is not personal.";
    const last = this.lastVisit ? ` Last seen ${ago(this.lastVisit)}.` : "";
    return `${count(user.checkins, "check-in")} at ${count(user.distinct_places, "place")}.${last}`;
  }
}
