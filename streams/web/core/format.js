// Numbers, times and names, in words.

export const number = (value) => Math.round(value).toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
export const distance = (km) => (km < 0.995 ? `${Math.max(1, Math.round(km * 100))}0 m` : `${km.toFixed(1)} km`);

/** The last step of a category that is a path. */
export const shortName = (category) => category.split(" > ").at(-1);
export const nameOf = (place) => place.name ?? shortName(place.categories[0] ?? place.poi_id);
/** A place's categories, but for one that stands in for its name. */
export const kindsOf = (place) => place.categories.slice(place.name === null ? 1 : 0).map(shortName);

/** An attribute's value, or a condition on one. */
export function valueText(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  if (typeof value !== "object" || value === null) return String(value);
  const bounds = [
    ["from", value.min],
    ["up to", value.max],
  ];
  return bounds
    .filter(([, bound]) => bound !== undefined)
    .flat()
    .join(" ");
}

export const DATE = { weekday: "short", day: "numeric", month: "short", year: "numeric" };
export const TIME = { hour: "2-digit", minute: "2-digit" };
export const inZone = (time, timeZone, parts) => new Date(time).toLocaleString("en-GB", { timeZone, ...parts });
/** An ISO 8601 time on the clock that it was written in. */
export const asWritten = (iso, parts = TIME) => inZone(`${iso.slice(0, 19)}Z`, "UTC", parts);

/** How long ago an epoch millisecond was, in the largest unit that suits. */
export function ago(time) {
  const seconds = Math.max(0, (Date.now() - time) / 1000);
  const units = { year: 31_557_600, day: 86_400, hour: 3600, minute: 60 };
  const unit = Object.keys(units).find((name) => seconds >= units[name]);
  return unit ? `${count(Math.floor(seconds / units[unit]), unit)} ago` : "just now";
}
