// The figures in the header.

import { $ } from "./dom.js";
import { ago, number } from "./format.js";

const WINDOW_MS = 5000;
const samples = [];

export function showStatus(status) {
  const now = performance.now();
  while (samples.length > 1 && now - samples[0].time > WINDOW_MS) samples.shift();
  const [first] = samples;
  samples.push({ time: now, checkins: status.checkins });
  const rate = first && (Math.max(status.checkins - first.checkins, 0) * 1000) / (now - first.time);

  $("checkins").textContent = number(status.checkins);
  $("throughput").textContent = first ? `${rate && rate < 10 ? rate.toFixed(1) : number(rate)}/s` : "–";
  $("lag").textContent = status.lag === null ? "–" : number(status.lag);
  $("model-age").textContent = status.trained_at
    ? `v${status.model_version}, trained ${ago(status.trained_at * 1000)}`
    : "not yet retrained";
}
