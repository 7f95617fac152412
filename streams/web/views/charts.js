// Small charts. Each is an image with a caption that says the same in words.

import { element } from "../core/dom.js";
import { asWritten, count, percent } from "../core/format.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [480, 170, 44, 10, 10, 22];

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat());
  return node;
}

/** Check-ins by hour, on weekdays and at weekends. Each has its own scale. */
export function busyChart({ weekday, weekend }) {
  const chart = (title, counts) => {
    const most = Math.max(...counts);
    const bar = (value, hour) =>
      element("i", {
        title: `${hour}:00: ${count(value, "check-in")}`,
        style: { height: `${most ? (100 * value) / most : 0}%` },
      });
    const caption = most ? `${title}, busiest at ${counts.indexOf(most)}:00` : `${title}, no check-ins`;
    return element(
      "figure",
      {},
      element("div", { className: "bars", ariaHidden: "true" }, counts.map(bar)),
      element(
        "div",
        { className: "ends quiet", ariaHidden: "true" },
        ["0", "6", "12", "18", "24"].map((hour) => element("span", {}, hour)),
      ),
      element("figcaption", { className: "quiet" }, caption),
    );
  };
  return element("div", { className: "busy" }, chart("Weekdays", weekday), chart("Weekends", weekend));
}

/** An estimate and its interval on a scale from `least` to `most`, with a tick at zero. */
export function intervalBar(value, { low, high }, least, most) {
  const at = (x) => `${(100 * (x - least)) / (most - least || 1)}%`;
  const style = { "--low": at(low), "--high": at(high), "--value": at(value), "--zero": at(0) };
  return element("span", { className: "interval", ariaHidden: "true", style }, element("i"));
}

/** Daily rates with their intervals. Each series is [its name, its days, the key of its rate]. */
export function dailyChart(title, series) {
  const points = series.map(([, days, key]) =>
    days.filter((day) => day[key].rate !== null).map((day) => ({ day: day.day, ...day[key] })),
  );
  const days = [...new Set(points.flat().map((point) => point.day))].sort();
  if (days.length < 2) return null;
  const [first, last] = [days[0], days.at(-1)].map(Date.parse);
  const top = Math.max(Math.ceil(50 * Math.max(...points.flat().map((point) => point.high ?? point.rate))) / 50, 0.02);
  const x = (day) => LEFT + ((WIDTH - LEFT - RIGHT) * (Date.parse(day) - first)) / (last - first);
  const y = (rate) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * rate) / top;
  const path = (line, key) => line.map((point) => `${x(point.day)},${y(point[key] ?? point.rate)}`).join(" ");
  const date = (day) => asWritten(`${day}T00:00:00`, { day: "numeric", month: "short" });

  const grid = [0, top / 2, top].flatMap((rate) => [
    svg("line", { x1: LEFT, x2: WIDTH - RIGHT, y1: y(rate), y2: y(rate) }),
    svg("text", { x: LEFT - 6, y: y(rate) + 4, "text-anchor": "end" }, `${Math.round(100 * rate)}%`),
  ]);
  const ends = [
    [days[0], "start"],
    [days.at(-1), "end"],
  ].map(([day, anchor]) => svg("text", { x: x(day), y: HEIGHT - 4, "text-anchor": anchor }, date(day)));
  const dot = (name, { day, rate }) =>
    svg("circle", { cx: x(day), cy: y(rate), r: 3 }, svg("title", {}, `${name}, ${date(day)}: ${percent(rate)}`));
  const lines = points.map((line, index) =>
    svg(
      "g",
      { class: `series-${index % 5}` },
      svg("polygon", { points: `${path(line, "high")} ${path(line.toReversed(), "low")}` }),
      svg("polyline", { points: path(line, "rate") }),
      line.map((point) => dot(series[index][0], point)),
    ),
  );
  const key = series.map(([name], index) => element("span", { className: `key series-${index % 5}` }, name));
  const chart = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title }, grid, ends, lines);
  return element("figure", { className: "daily" }, chart, element("figcaption", { className: "quiet" }, title, key));
}
