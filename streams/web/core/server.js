// Calls to the worker. The token travels in a header and is never part of a URL.

import { $, prompt } from "./dom.js";

const TIMEOUT_MS = 40_000;
let signingIn = null;

export const hasToken = () => sessionStorage.getItem("token") !== null;

/** GETs a path, or POSTs `body` to it. Throws an Error with a message fit to show, and the worker's `code`. */
export async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw new Error("The worker is not answering.");
  });
  if (response.status === 401) {
    signingIn ??= signIn(token).finally(() => (signingIn = null));
    await signingIn;
    return call(path, body);
  }
  if (response.ok) return response.json();
  const failure = await response.json().catch(() => null);
  const { code, message = `The worker replied with status ${response.status}.` } = failure?.error ?? {};
  throw Object.assign(new Error(message), { code });
}

async function signIn(refused) {
  if (refused) $("sign-in-advice").textContent = "That token was refused. Try again.";
  await prompt($("sign-in"));
  if ($("token").validity.valid) sessionStorage.setItem("token", $("token").value);
  $("token").value = "";
}
