// Whether Flaneur works: the figures of GET /report.

import { $, differs, element, figures, quiet, redraw } from "../core/dom.js";
import { DATE, TIME, count, inZone, number, percent } from "../core/format.js";
import { call } from "../core/server.js";
import { dailyChart, intervalBar } from "./charts.js";

const OUTCOMES = { click: "Clicked", save: "Saved", visit: "Visited" };

export async function showResults() {
  const report = await call("report");
  if (!differs($("report"), report)) return;
  redraw($("live"), hitRate(report.live_hit_rate));
  const noLists = quiet(
    "No list has been reported as shown. Send a ",
    element("code", {}, "shown"),
    " event with each list’s scenario and variant.",
  );
  redraw($("scenarios"), report.scenarios.length ? report.scenarios.map(scenario) : noLists);
  redraw($("retrains"), report.retrains.length ? retrains(report.retrains) : quiet("There has been no retrain yet."));
  redraw(
    $("rejects"),
    report.rejects.length ? rejects(report.rejects) : quiet("No record was rejected in the last seven days."),
  );
}

/** A row's first cell is its header. On a phone each cell is captioned with its column's. */
function table(heads, rows) {
  const cell = (content, at) =>
    element(at ? "td" : "th", at ? { dataset: { head: heads[at] } } : { scope: "row" }, content);
  const head = element(
    "thead",
    {},
    element(
      "tr",
      {},
      heads.map((text) => element("th", { scope: "col" }, text)),
    ),
  );
  return element(
    "table",
    {},
    head,
    element(
      "tbody",
      {},
      rows.map((row) => element("tr", {}, row.map(cell))),
    ),
  );
}

/** A value with its interval, in words and as a bar on the scale of its `peers`. */
function estimate(value, interval, peers, format, verdict) {
  if (value === null) return "–";
  const figure = element("b", {}, format(value));
  if (interval.low === null) return figure;
  const ends = peers.flatMap(({ low, high }) => [low ?? 0, high ?? 0]);
  const range = element("span", { className: "quiet" }, ` ${format(interval.low)} to ${format(interval.high)}`);
  return [figure, range, intervalBar(value, interval, Math.min(0, ...ends), Math.max(0, ...ends)), verdict];
}

const rate = (own, peers) => estimate(own.rate, own, peers, percent);
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;

function difference(own, peers) {
  const way = !own.significant ? "no clear difference" : own.difference > 0 ? "better" : "worse";
  const verdict = element("span", { className: `verdict ${own.significant ? way : "quiet"}` }, way);
  return estimate(own.difference, own, peers, points, verdict);
}

function hitRate(live) {
  if (!live.visits) return quiet("No first visit has been sampled yet. The figures appear as live check-ins arrive.");
  const periods = [
    ["Latest 2 days", live.recent],
    ["The 14 days before", live.before],
    ["All time", live],
  ];
  const peers = periods.flatMap(([, hits]) => [hits.flaneur, hits.popularity]);
  const rows = periods.map(([name, hits]) => [
    name,
    number(hits.visits),
    rate(hits.flaneur, peers),
    rate(hits.popularity, peers),
  ]);
  return [
    figures(
      [`Flaneur’s top ${live.k}`, percent(live.flaneur.rate)],
      [`The ${live.k} most popular`, percent(live.popularity.rate)],
    ),
    table(["Period", "First visits", "Flaneur", "Popularity"], rows),
    dailyChart("Hit rate by day", [
      ["Flaneur", live.days, "flaneur"],
      ["Popularity", live.days, "popularity"],
    ]),
  ];
}

function scenario({ scenario: name, variants, differences }) {
  const cells = (row, rows, cell) =>
    Object.keys(OUTCOMES).map((key) =>
      cell(
        row[key],
        rows.map((each) => each[key]),
      ),
    );
  const nameOf = ({ variant }) => variant ?? "No variant";
  const rows = [
    ...variants.map((each) => [
      nameOf(each),
      `${count(each.lists, "list")}, ${count(each.users, "user")}`,
      ...cells(each, variants, rate),
    ]),
    ...differences.map((each) => [
      `${each.variant} against ${each.baseline}`,
      "percentage points",
      ...cells(each, differences, difference),
    ]),
  ];
  return element(
    "section",
    {},
    element("h3", {}, name ?? "No scenario"),
    table(["Variant", "Of", ...Object.values(OUTCOMES)], rows),
    dailyChart(
      "Lists clicked, by day",
      variants.map((each) => [nameOf(each), each.days, "click"]),
    ),
  );
}

function retrains(runs) {
  const row = ({ finished_at, result, dry_run, reason, model_version, seconds, training }) => [
    inZone(finished_at, "UTC", { ...DATE, ...TIME }),
    [element("b", { className: `verdict ${result}` }, result), dry_run && " (dry run)", reason && quiet(reason)],
    `v${model_version}`,
    training?.hit_rate ? `${percent(training.hit_rate.new)}, from ${percent(training.hit_rate.rival)}` : "–",
    `${seconds.toFixed(1)} s`,
  ];
  return table(["Finished, UTC", "Result", "Live model", "Held-out hit rate", "Took"], runs.map(row));
}

function rejects(causes) {
  const row = (cause) => [
    cause.code.replaceAll("_", " "),
    cause.field ?? "–",
    cause.topic,
    number(cause.count),
    cause.last_day,
  ];
  return table(["Cause", "Field", "Topic", "Records", "Latest"], causes.map(row));
}
