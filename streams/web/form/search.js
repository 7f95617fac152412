// Finding a place by name. The box is a combobox: arrows choose, Enter opens and Escape closes.

import { $, element, redraw } from "../core/dom.js";
import { kindsOf, nameOf } from "../core/format.js";
import { showProblem } from "../core/notices.js";
import { call } from "../core/server.js";
import { go, state } from "../core/state.js";

const TYPING_MS = 150;

let found = [];
let active = 0;
let typing = null;

function setOpen(isOpen) {
  $("found").hidden = !isOpen;
  $("search").ariaExpanded = String(isOpen);
}

function activate(index) {
  active = (index + found.length) % found.length;
  [...$("found").children].forEach((option, at) => (option.ariaSelected = String(at === active)));
  $("search").setAttribute("aria-activedescendant", found.length ? `found-${active}` : "");
}

function choose(place) {
  $("search").value = "";
  setOpen(false);
  go({ place: place.poi_id, map: null, view: state.view === "results" ? null : state.view });
}

function option(place, index) {
  const about = element("span", { className: "quiet" }, [kindsOf(place)[0], place.city].filter(Boolean).join(" · "));
  return element("li", { id: `found-${index}`, role: "option", onclick: () => choose(place) }, nameOf(place), about);
}

async function search() {
  clearTimeout(typing);
  const name = $("search").value.trim();
  const places = name ? await call("map/search", { name }) : [];
  if (name !== $("search").value.trim()) return;
  found = places;
  redraw(
    $("found"),
    found.length ? found.map(option) : element("li", { className: "quiet" }, "No public place has that name."),
  );
  activate(0);
  setOpen(Boolean(name) && document.activeElement === $("search"));
  typing = null;
}

async function press(event) {
  if (event.key === "Escape") setOpen(false);
  if (event.key === "Enter" && !event.isComposing) {
    if (typing !== null) await search();
    if (found.length && !$("found").hidden) choose(found[active]);
  }
  if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    activate(active + (event.key === "ArrowDown" ? 1 : -1));
  }
}

export function startSearch() {
  $("search").oninput = $("search").onfocus = () => {
    clearTimeout(typing);
    typing = setTimeout(() => search().catch(showProblem), TYPING_MS);
  };
  $("search").onkeydown = (event) => void press(event).catch(showProblem);
  $("search").onblur = () => setOpen(false);
  $("found").onmousedown = (event) => event.preventDefault(); // or the box would lose focus first
}
