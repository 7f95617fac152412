// A colour for each category in the list. Each carries white text at a contrast of 4.5 or more.

const COLOURS = [
  "#b4432b", "#1f6f8b", "#4d7c2a", "#8a4a9e", "#a2650c", "#b53a72",
  "#0f7b6c", "#4a5bb8", "#7a5236", "#6b6f14", "#7d2946", "#52616e",
];
let colours = new Map();

export const categoryOf = (item) => item.categories[0] ?? "";
export const colourOf = (item) => colours.get(categoryOf(item)) ?? COLOURS.at(-1);
export const painted = (item) => ({ "--colour": colourOf(item) });

/** A category keeps its colour for as long as it stays in the list. */
export function assignColours(items) {
  const categories = new Set(items.map(categoryOf));
  colours = new Map([...colours].filter(([name]) => categories.has(name)));
  for (const name of [...categories].filter((each) => !colours.has(each))) {
    const used = [...colours.values()];
    colours.set(name, COLOURS.find((each) => !used.includes(each)) ?? COLOURS[colours.size % COLOURS.length]);
  }
}
