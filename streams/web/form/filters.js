// The category tree and the attributes of the city on show.

import { $, button, differs, element, quiet, redraw } from "../core/dom.js";
import { number, shortName, valueText } from "../core/format.js";
import { go, state } from "../core/state.js";

const expanded = new Set();

/** Adds a category to the query's, or takes it out. */
export function toggleCategory(name) {
  const chosen = state.categories ?? [];
  const categories = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
  go({ categories: categories.length ? categories : null });
}

/** Sets the condition on an attribute. Null removes it. */
export function setCondition(name, condition) {
  const where = Object.entries({ ...state.where, [name]: condition }).filter(([, value]) => value !== null);
  go({ where: where.length ? Object.fromEntries(where) : null });
}

function branch({ name, places, children }, parent) {
  const [path, title] = [`${parent}/${name}`, name === null ? "Not in the tree" : shortName(name)];
  const below = element(
    "ul",
    { hidden: !expanded.has(path) },
    children.map((child) => branch(child, path)),
  );
  const twisty = button(`open ${path}`, {
    className: "twisty bare",
    ariaLabel: `Kinds of ${title}`,
    ariaExpanded: String(!below.hidden),
  });
  twisty.onclick = () => {
    below.hidden = expanded.delete(path) || !expanded.add(path);
    twisty.ariaExpanded = String(!below.hidden);
  };
  const tick =
    name !== null &&
    element("input", { type: "checkbox", value: name, dataset: { key: path }, onchange: () => toggleCategory(name) });
  const label = element("label", { className: "tick" }, tick, title);
  return element(
    "li",
    {},
    children.length > 0 && twisty,
    label,
    element("span", { className: "quiet" }, number(places)),
    below,
  );
}

function attributeMenu({ name, values }) {
  const amounts = values.filter((value) => typeof value === "number").sort((a, b) => a - b);
  const bounds = [...amounts.slice(0, -1).map((max) => ({ max })), ...amounts.slice(1).map((min) => ({ min }))];
  const conditions = [
    ...values.filter((value) => typeof value !== "number"),
    ...(amounts.length > 1 ? bounds : amounts),
  ];
  const options = conditions.map((condition) => new Option(valueText(condition), JSON.stringify(condition)));
  const menu = element("select", { ariaLabel: name, dataset: { key: name } }, new Option("Any", "null"), options);
  menu.onchange = () => setCondition(name, JSON.parse(menu.value));
  return element("label", { className: "menu" }, element("span", {}, name.replaceAll("_", " ")), menu);
}

export function offerFilters({ categories, attributes }) {
  if (differs($("tree"), categories)) {
    redraw(
      $("tree"),
      categories.length
        ? element(
            "ul",
            {},
            categories.map((root) => branch(root, "")),
          )
        : quiet("No place here has a category."),
    );
  }
  if (differs($("attributes"), attributes)) {
    redraw(
      $("attributes"),
      attributes.length ? attributes.map(attributeMenu) : quiet("The catalogue gives places here no attributes."),
    );
  }
  showFilters();
}

export function showFilters() {
  const conditions = new Map(Object.entries(state.where ?? {}));
  for (const tick of $("tree").querySelectorAll("input"))
    tick.checked = state.categories?.includes(tick.value) ?? false;
  for (const menu of $("attributes").querySelectorAll("select"))
    menu.value = JSON.stringify(conditions.get(menu.dataset.key) ?? null);
}
