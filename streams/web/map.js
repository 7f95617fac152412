// The map and everything drawn on it. Leaflet treats a string as markup, so it is given nodes.

import { Backdrop } from "./backdrop.js";
import { count, element, nameOf, prefersStill } from "./dom.js";

const located = (thing) => thing.lat !== null;
const label = (...lines) => element("div", {}, ...lines.map((line) => element("div", {}, line)));
const icon = (className, size, ...children) =>
  L.divIcon({ className, iconSize: [size, size], html: element("span", {}, ...children) });

export class CityMap {
  #map;
  #backdrop = null;
  #history = L.layerGroup();
  #pins = new Map();
  #here = L.marker([0, 0], { icon: icon("here", 20), draggable: true, title: "The query’s position" });
  #on;

  /** `on` holds the callbacks: position(latlng), point(poiId or null), choose(poiId), error(error). */
  constructor(container, on) {
    this.#on = on;
    this.#map = L.map(container, { minZoom: 2, maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false });
    this.#map.setView([20, 0], 2).addLayer(this.#history).attributionControl.setPrefix("Leaflet");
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
  }

  showUser(user) {
    this.#history.clearLayers();
    if (!user) return;
    for (const [centres, className] of [[user.centres, "centre wide"], [user.fine_centres, "centre"]]) {
      for (const centre of centres) {
        const radius = 1000 * Math.max(centre.radius_km, 0.08);
        const fillOpacity = 0.04 + 0.22 * centre.share;
        L.circle(centre, { radius, className, fillOpacity, interactive: false }).addTo(this.#history);
      }
    }
    const visits = user.visits.filter(located);
    for (const same of Map.groupBy(visits, (visit) => visit.poi_id).values()) {
      L.circleMarker(same[0], { radius: 2 + 1.4 * Math.sqrt(same.length), className: "visit" })
        .bindTooltip(label(nameOf(same[0]), count(same.length, "recent visit")))
        .addTo(this.#history);
    }
    if (visits.length) {
      L.marker(visits[0], { icon: icon("last", 16), keyboard: false })
        .bindTooltip(label(nameOf(visits[0]), "Last visit"))
        .addTo(this.#history);
    }
  }

  showPlaces(items, colourOf) {
    this.#pins.forEach((pin) => pin.remove());
    this.#pins.clear();
    items.forEach((item, rank) => {
      // The list offers the same by keyboard, so pins stay out of the tab order.
      const pin = L.marker(item, {
        icon: icon("pin", 26, String(rank + 1)),
        zIndexOffset: 100 * (items.length - rank),
        riseOnHover: true,
        keyboard: false,
      });
      pin.bindTooltip(label(nameOf(item), item.categories.join(", ")), { direction: "top", offset: [0, -14] });
      pin.on("mouseover", () => this.#on.point(item.poi_id));
      pin.on("mouseout", () => this.#on.point(null));
      pin.on("click", () => this.#on.choose(item.poi_id));
      pin.addTo(this.#map).getElement().style.setProperty("--colour", colourOf(item));
      this.#pins.set(item.poi_id, pin);
    });
  }

  highlight(poiId) {
    for (const [id, pin] of this.#pins) {
      pin.getElement().classList.toggle("pointed", id === poiId);
      if (id === poiId) pin.openTooltip();
      else pin.closeTooltip();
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
    this.#map.fitBounds(bounds, { padding: [56, 56], maxZoom: 16, animate: false });
  }

  shows(places) {
    return places.every((place) => this.#map.getBounds().contains(place));
  }
}
