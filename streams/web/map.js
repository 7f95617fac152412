// The map and everything drawn on it.

import { Backdrop } from "./backdrop.js";
import { count, element, icon, label, nameOf, prefersStill } from "./dom.js";
import { Pins } from "./pins.js";

const KM_PER_DEGREE = 111.2;
const SIGMAS = 1.5;
const LEAST_KM2 = 0.005; // so that a centre of one place can be seen

const located = (thing) => thing.lat !== null;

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

export class CityMap {
  #map;
  #backdrop = null;
  #history = L.layerGroup();
  #here = L.marker([0, 0], { icon: icon("here", 20), draggable: true, zIndexOffset: 2000, title: "The query’s position" });
  #on;

  /** `on` holds the callbacks: position(latlng), point(poiId or null), choose(poiId), error(error). */
  constructor(container, on) {
    this.#on = on;
    this.#map = L.map(container, { minZoom: 2, maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false });
    this.#map.setView([20, 0], 2).addLayer(this.#history).attributionControl.setPrefix("Leaflet");
    this.pins = new Pins(this.#map, on);
    L.control.scale({ imperial: false, position: "bottomright" }).addTo(this.#map);
    this.#map.on("click", (event) => on.position(event.latlng.wrap()));
    this.#here.on("dragend", () => on.position(this.#here.getLatLng().wrap()));
  }

  get centre() {
    return this.#map.getCenter().wrap();
  }

  useTiles(url, credit) {
    const attribution = element("span", {}, credit).innerHTML;
    const options = { attribution, maxZoom: 19, className: "tiles", referrerPolicy: "strict-origin" };
    L.tileLayer(url, options).addTo(this.#map);
  }

  useBackdrop() {
    this.#backdrop = new Backdrop({ noWrap: true, className: "backdrop" }).addTo(this.#map);
    this.#map.on("moveend", () => this.refreshBackdrop(false));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#backdrop.redraw();
  }

  refreshBackdrop(force) {
    this.#backdrop?.follow(this.#map, force).catch(this.#on.error);
  }

  showPosition(position) {
    if (position) this.#here.setLatLng(position).addTo(this.#map);
    else this.#here.remove();
    this.pins.keepClear("here", position);
  }

  showUser(user) {
    this.#history.clearLayers();
    const visits = user?.visits.filter(located) ?? [];
    this.pins.keepClear("last", visits[0]);
    if (!user) return;
    for (const [centres, className] of [[user.centres, "centre wide"], [user.fine_centres, "centre"]]) {
      for (const centre of centres) {
        const fillOpacity = 0.05 + (0.25 * centre.checkins) / user.checkins;
        L.polygon(outline(centre), { className, fillOpacity, smoothFactor: 0, interactive: false }).addTo(this.#history);
      }
    }
    for (const same of Map.groupBy(visits, (visit) => visit.poi_id).values()) {
      L.circleMarker(same[0], { radius: 3 + 1.3 * Math.sqrt(same.length), className: "visit" })
        .bindTooltip(label(nameOf(same[0]), count(same.length, "recent visit")))
        .addTo(this.#history);
    }
    if (visits.length) {
      L.marker(visits[0], { icon: icon("last", 16), keyboard: false })
        .bindTooltip(label(nameOf(visits[0]), "Last visit"))
        .addTo(this.#history);
    }
  }

  panTo(place) {
    this.#map.panTo(place, { animate: !prefersStill() });
  }

  /** Brings the places into view, and with them whatever of `context` lies close by. */
  frame(places, context = []) {
    if (!places.length) return;
    const bounds = L.latLngBounds(places);
    const middle = bounds.getCenter();
    const reach = Math.max(2000, middle.distanceTo(bounds.getNorthEast()));
    for (const point of context.filter(located)) {
      if (middle.distanceTo(point) < reach) bounds.extend(point);
    }
    this.#map.fitBounds(bounds, { paddingTopLeft: [56, 48], paddingBottomRight: [48, 88], maxZoom: 16, animate: false });
  }

  shows(places) {
    return places.every((place) => this.#map.getBounds().contains(place));
  }
}
