// Sends events, and follows each until ingest has applied it. Queries never wait for that.

import { $, prompt, sleep } from "./dom.js";
import { Notice } from "./notices.js";
import { call } from "./server.js";

const RETRY_MS = 1000;

const unapplied = [];
let confirmed = false;
let latestSecond = 0;

/** Whoever shows the user's data replaces this, to fetch it again. */
export const writes = { onApplied: async () => {} };

/** An epoch second that no earlier event of this page has, since an undo names its event by it. */
export const freshSecond = () => (latestSecond = Math.max(Math.floor(Date.now() / 1000), latestSecond + 1));

/**
 * Sends events that `what` describes, such as "Check-in at Le Zinc for u7". It resolves once they
 * show in the page, or have failed or been cancelled. `undo` is offered after a success.
 */
export async function write(events, what, undo) {
  $("confirm-what").textContent = `${what}.`;
  confirmed ||= (await prompt($("confirm"))) === "yes";
  if (!confirmed) return;
  const notice = new Notice();
  notice.waiting(`${what}: sending…`);
  try {
    const { receipts } = await call("events", events);
    notice.waiting(`${what}: sent, waiting for ingest…`);
    await new Promise((resolve) => unapplied.push({ receipts, resolve }) === 1 && waitForIngest());
    notice.done(`${what}: done.`, undo);
  } catch (error) {
    notice.failed(`${what}: not confirmed. ${error.message}`);
  }
}

/** One request at a time, since a browser has few connections and the list needs its own. */
async function waitForIngest() {
  while (unapplied.length) {
    const after = unapplied.flatMap((each) => each.receipts);
    const waiting = unapplied.length;
    try {
      await call("recommend", { k: 1, after });
      await writes.onApplied();
      for (const { resolve } of unapplied.splice(0, waiting)) resolve();
    } catch {
      await sleep(RETRY_MS);
    }
  }
}
