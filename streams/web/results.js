// The ranked list, its categories and its coverage.

import { $, count, element, nameOf, prefersStill } from "./dom.js";

// Each carries white text at a contrast of 4.5 or more.
const COLOURS = [
  "#b4432b", "#1f6f8b", "#4d7c2a", "#8a4a9e", "#a2650c", "#b53a72",
  "#0f7b6c", "#4a5bb8", "#7a5236", "#6b6f14", "#7d2946", "#52616e",
];
const categoryOf = (item) => item.categories[0] ?? "";

export class Results {
  #colours = new Map();
  #ranks = new Map();
  #on;

  /** `on` holds the callbacks: point(poiId or null), locate(item), checkIn(item), filter(category or null). */
  constructor(on) {
    this.#on = on;
  }

  colourOf = (item) => this.#colours.get(categoryOf(item));

  /** `plain` is the answer at β = 0. With `compare`, each place shows how it moved. */
  show(answer, plain, { category, compare }) {
    const { items } = answer;
    const groups = Map.groupBy(items, categoryOf);
    const focused = document.activeElement.closest("[data-key]")?.dataset.key;
    this.#assignColours([...groups.keys()]);

    const who = answer.personalized ? `For ${answer.user_id}` : "For anyone";
    $("headline").textContent = answer.city ? `${who} in ${answer.city}` : who;
    $("coverage").textContent = answer.coverage.toFixed(2);
    $("lift").textContent = plain.coverage ? `${(answer.coverage / plain.coverage).toFixed(2)}×` : "–";
    $("diversity").textContent = answer.diversity.toFixed(2);
    $("gains").replaceChildren(...items.map((item) => this.#gain(item)));
    const chips = category ? [[category, items]] : [...groups].filter(([name]) => name);
    $("categories").replaceChildren(...chips.map((chip) => this.#chip(...chip, Boolean(category))));

    const tops = new Map([...$("places").children].map((row) => [row.dataset.id, row.offsetTop]));
    if (!compare) this.#ranks.clear();
    $("places").replaceChildren(...items.map((item, rank) => this.#row(item, rank, answer.user_id)));
    if (compare && !prefersStill()) slide($("places").children, tops);
    this.#ranks = new Map(items.map((item, rank) => [item.poi_id, rank]));

    if (focused) {
      const buttons = [...$("results").querySelectorAll("[data-key]")];
      const same = buttons.find((button) => button.dataset.key === focused);
      (same ?? $("places").querySelector("button"))?.focus({ preventScroll: true });
    }
  }

  highlight(poiId, { scroll = false } = {}) {
    for (const row of $("places").children) {
      if (row.classList.toggle("pointed", row.dataset.id === poiId) && scroll) {
        row.scrollIntoView({ block: "nearest" });
      }
    }
  }

  /** A category keeps its colour for as long as it stays in the list. */
  #assignColours(categories) {
    const kept = new Map([...this.#colours].filter(([name]) => categories.includes(name)));
    for (const name of categories.filter((name) => !kept.has(name))) {
      const used = [...kept.values()];
      kept.set(name, COLOURS.find((c) => !used.includes(c)) ?? COLOURS[kept.size % COLOURS.length]);
    }
    this.#colours = kept;
  }

  #painted(node, item) {
    node.style.setProperty("--colour", (item && this.colourOf(item)) ?? COLOURS[0]);
    return node;
  }

  #gain(item) {
    const title = `${nameOf(item)} adds ${item.coverage_gain.toFixed(3)} to the coverage`;
    const part = this.#painted(element("span", { title }), item);
    part.style.flexGrow = 1000 * item.coverage_gain;
    return part;
  }

  #chip(name, items, pressed) {
    const note = pressed ? " ✕" : items.length > 1 ? ` ${items.length}` : "";
    const chip = button(`category ${name}`, { ariaPressed: String(pressed) }, name, element("b", {}, note));
    chip.onclick = () => this.#on.filter(pressed ? null : name);
    return this.#painted(chip, items[0]);
  }

  #row(item, rank, userId) {
    const name = button(`locate ${item.poi_id}`, { className: "name" }, nameOf(item));
    name.onclick = () => this.#on.locate(item);
    const ariaLabel = `Check in at ${nameOf(item)}`;
    const checkIn = button(`visit ${item.poi_id}`, { className: "check-in", ariaLabel, hidden: !userId }, "Check in");
    checkIn.onclick = () => this.#on.checkIn(item);

    const facts = [
      ...item.categories.slice(item.name === null ? 1 : 0),
      ...(item.distance_km === undefined ? [] : [`${item.distance_km.toFixed(2)} km`]),
      `relevance ${item.relevance.toFixed(2)}`,
    ];
    const row = element(
      "li",
      {},
      element("span", { className: "rank" }, String(rank + 1)),
      element("div", { className: "title" }, name, this.#movement(item, rank)),
      checkIn,
      element("p", { className: "facts quiet" }, facts.join(" · ")),
      element("ul", { className: "reasons" }, ...item.reasons.map((reason) => element("li", {}, reason))),
    );
    row.dataset.id = item.poi_id;
    for (const type of ["mouseenter", "focusin"]) row.addEventListener(type, () => this.#on.point(item.poi_id));
    for (const type of ["mouseleave", "focusout"]) row.addEventListener(type, () => this.#on.point(null));
    return this.#painted(row, item);
  }

  #movement(item, rank) {
    const was = this.#ranks.get(item.poi_id);
    if (!this.#ranks.size || was === rank) return "";
    if (was === undefined) return element("span", { className: "moved new" }, "new");
    const [way, arrow, steps] = was > rank ? ["up", "↑", was - rank] : ["down", "↓", rank - was];
    const properties = { className: `moved ${way}`, role: "img", ariaLabel: `${way} ${count(steps, "place")}` };
    return element("span", properties, arrow + steps);
  }
}

/** The key lets keyboard focus find the same button in the next list. */
function button(key, properties, ...children) {
  const node = element("button", { type: "button", ...properties }, ...children);
  node.dataset.key = key;
  return node;
}

function slide(rows, tops) {
  for (const row of rows) {
    const top = tops.get(row.dataset.id);
    const frames = top === undefined ? { opacity: [0, 1] } : { translate: [`0 ${top - row.offsetTop}px`, "0 0"] };
    row.animate(frames, { duration: 300, easing: "ease-out" });
  }
}
