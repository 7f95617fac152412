// The panel beside the map: which view it holds, its scroll position and its focus.

import { pauseActions } from "../core/actions.js";
import { $, differs } from "../core/dom.js";
import { count, nameOf } from "../core/format.js";
import { go } from "../core/state.js";

const VIEWS = ["list", "plan", "history"];
let openPlace = null;
let opener = null;

export function startPanel() {
  $("close-place").onclick = () => go({ place: null });
  $("place").onkeydown = (event) => event.key === "Escape" && go({ place: null });
  $("skip").onclick = () =>
    (openPlace
      ? $("place-name")
      : ($("answer").querySelector(":scope > :not([hidden]) .name") ?? $("headline"))
    ).focus();
}

/** On a narrow screen the whole page scrolls, and the panel's top may be above it. */
function toTop(section) {
  section.scrollTop = 0;
  if (section.getBoundingClientRect().top < 0) $("stage").scrollIntoView();
}

/** Shows the sections that a state asks for. `drawn` is null if its query was refused. */
export function arrangePanel({ place, map, ...question }, drawn) {
  const hadFocus = $("place").contains(document.activeElement);
  if (place && !openPlace) opener = document.activeElement;
  for (const view of VIEWS) $(view).hidden = !drawn || view !== (question.view ?? "list");
  $("answer").hidden = Boolean(place && drawn);
  $("place").hidden = !$("answer").hidden;

  if (differs($("answer"), question)) {
    toTop($("answer"));
    const first = drawn?.pins?.length ? `: ${count(drawn.pins.length, "place")}, first ${nameOf(drawn.pins[0])}` : "";
    $("announcement").textContent = `${$("headline").textContent}${first}.`;
  }
  if (place && place !== openPlace) {
    toTop($("place"));
    pauseActions();
    $("place-name").focus({ preventScroll: true });
  } else if (!place && hadFocus) {
    const same = [...$("answer").querySelectorAll(".name")].find((name) => name.dataset.key === opener?.dataset.key);
    (same ?? $("headline")).focus();
  }
  openPlace = place;
}
