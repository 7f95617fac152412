// A user's visits, and the centres of their activity.

import { eventActions } from "../core/actions.js";
import { element, quiet } from "../core/dom.js";
import { DATE, TIME, asWritten, count, nameOf } from "../core/format.js";
import { placeLink } from "../views/rows.js";
import { icon, label, located, untabbed } from "./shapes.js";

const KM_PER_DEGREE = 111.2;
const SIGMAS = 1.5;
const LEAST_KM2 = 0.005; // so that a centre of one place can be seen
const ABOVE = { direction: "top", offset: [0, -8] };

/** The ellipse around a centre's Gaussian, from the Cholesky factor of its covariance. */
function outline({ lat, lon, variance_east_km2, variance_north_km2, covariance_km2 }) {
  const east = Math.sqrt(variance_east_km2 + LEAST_KM2);
  const skew = covariance_km2 / east;
  const north = Math.sqrt(Math.max(variance_north_km2 - skew ** 2, 0) + LEAST_KM2);
  const degrees = SIGMAS / KM_PER_DEGREE;
  return Array.from({ length: 96 }, (_, step) => {
    const [x, y] = [Math.cos, Math.sin].map((part) => degrees * part((step * Math.PI) / 48));
    return [lat + skew * x + north * y, lon + (east * x) / Math.cos((lat * Math.PI) / 180)];
  });
}

function area(centre, user, className) {
  const fillOpacity = 0.05 + (0.25 * centre.checkins) / user.checkins;
  return L.polygon(outline(centre), { className, fillOpacity, smoothFactor: 0, interactive: false });
}

/** A ring of a fixed size, since the ellipse may be smaller than a pin. */
function ring(centre, user) {
  const share = `${count(centre.checkins, "check-in")} of their ${user.checkins} are around here. Places nearby rank higher.`;
  const shape = L.circleMarker(centre, { radius: 11, className: "centre ring", bubblingMouseEvents: false });
  return untabbed(shape).bindTooltip(label("A usual area", share), ABOVE);
}

/** Hovering names the place, and a click or a tap opens its latest visit. */
function readable(layer, [visit], about) {
  const card = () => {
    const when = quiet(`${about}: ${asWritten(visit.timestamp, { ...DATE, ...TIME })}`);
    return element("div", { className: "visit-card" }, placeLink(visit), when, eventActions(visit, visit));
  };
  layer.bindTooltip(label(nameOf(visit), about), ABOVE).bindPopup(card, { maxWidth: 240 });
  return untabbed(layer).on("popupopen", () => layer.closeTooltip());
}

/** The layers that draw a user, and the positions that pins must leave uncovered. */
export function drawUser(user) {
  const visits = user?.visits.filter(located) ?? [];
  if (!visits.length) return { layers: [], landmarks: [] };
  const byPlace = Map.groupBy(visits, (visit) => visit.poi_id);
  const dot = (same) => {
    const options = { radius: 3 + 1.3 * Math.sqrt(same.length), className: "visit", bubblingMouseEvents: false };
    return readable(
      L.circleMarker(same[0], options),
      same,
      same.length > 1 ? `Latest of ${same.length} recent visits` : "Visit",
    );
  };
  const layers = [
    ...user.centres.map((centre) => area(centre, user, "centre wide")),
    ...user.fine_centres.flatMap((centre) => [area(centre, user, "centre"), ring(centre, user)]),
    ...[...byPlace.values()].map(dot),
    readable(L.marker(visits[0], { icon: icon("last", 16), keyboard: false }), visits, "Last visit"),
  ];
  return { layers, landmarks: [visits[0], ...user.fine_centres] };
}
