// The current query as curl and as Python.

import { $, prompt } from "../core/dom.js";
import { known } from "../core/known.js";
import { listQuery, planQuery } from "../core/query.js";
import { hasToken } from "../core/server.js";
import { state } from "../core/state.js";

const shellWord = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, query) {
  return [
    `curl -s ${shellWord(new URL(method, location).href)}`,
    ...(hasToken() ? ['-H "Authorization: Bearer $FLANEUR_HTTP_TOKEN"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${shellWord(JSON.stringify(query))}`,
  ].join(" \\\n  ");
}

function literal(value) {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (value === null) return "None";
  if (Array.isArray(value)) return `[${value.map(literal).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value)
    .map((pair) => pair.map(literal).join(": "))
    .join(", ")}}`;
}

function python(method, query) {
  const namespace = known.namespace === "flaneur" ? "" : `namespace=${literal(known.namespace)}`;
  return [
    "from flaneur import Client\n",
    `with Client(${namespace}) as client:`,
    `    reply = client.${method}(`,
    ...Object.entries(query).map(([name, value]) => `        ${name}=${literal(value)},`),
    "    )",
    `    for place in reply.${method === "plan" ? "stops" : "items"}:`,
    "        print(place.poi_id, place.name, place.reasons)",
  ].join("\n");
}

/** A page served over plain HTTP from another machine has no clipboard. */
async function copy(language) {
  try {
    await navigator.clipboard.writeText($(language).textContent);
    $("copied").textContent = "Copied.";
  } catch {
    getSelection().selectAllChildren($(language));
    $("copied").textContent = "The browser would not copy it, so it is selected.";
  }
}

export function startSnippets() {
  $("show-code").onclick = () => {
    const request = state.view === "plan" ? ["plan", planQuery(state)] : ["recommend", listQuery(state)];
    $("curl").textContent = curl(...request);
    $("python").textContent = python(...request);
    $("copied").textContent = "";
    prompt($("code"));
  };
  for (const language of ["curl", "python"]) $(`copy-${language}`).onclick = () => copy(language);
}
