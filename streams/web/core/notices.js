// Messages at the foot of the window, where they are on screen at any width.

import { $, button, element } from "./dom.js";

const SHOWN_MS = 10_000;

/** Why the view could not be fetched. Null takes the message away. */
export function showProblem(error) {
  $("problem").textContent = error?.message ?? "";
  $("problem").hidden = !error;
}

/** The progress of one write. */
export class Notice {
  #node = element("div", { className: "notice" });

  constructor() {
    for (const old of $("writes").querySelectorAll(".done")) old.remove();
    $("writes").append(this.#node);
  }

  waiting(text) {
    this.#show("waiting", text);
  }

  /** It goes after a while, unless its reader is at it. */
  done(text, undo) {
    this.#show("done", text, undo && button("undo", { className: "link", onclick: undo }, "Undo"));
    const leave = () =>
      this.#node.matches(":hover, :focus-within") ? setTimeout(leave, SHOWN_MS) : this.#node.remove();
    setTimeout(leave, SHOWN_MS);
  }

  /** It stays until it is dismissed. */
  failed(text) {
    this.#node.role = "alert";
    this.#show("failed", text);
  }

  #show(kind, text, action) {
    const dismiss = button(
      "dismiss",
      { className: "bare", ariaLabel: "Dismiss", onclick: () => this.#node.remove() },
      "✕",
    );
    this.#node.className = `notice ${kind}`;
    this.#node.replaceChildren(element("span", {}, text), ...(action ? [action] : []), dismiss);
    if (kind === "failed" && !this.#node.isConnected) $("writes").append(this.#node);
  }
}
