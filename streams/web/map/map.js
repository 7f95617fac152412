// The map. It frames whatever is on show until it is moved by hand, and then stays where it was put.

import { $, differs } from "../core/dom.js";
import { count, nameOf } from "../core/format.js";
import { go, note, state } from "../core/state.js";
import { standAt } from "../form/controls.js";
import { BaseLayer } from "./base.js";
import { Pins } from "./pins.js";
import { icon, keepInside, label, located } from "./shapes.js";
import { drawUser } from "./visits.js";

const DOUBLE_CLICK_MS = 450;
const PADDING = { paddingTopLeft: [56, 60], paddingBottomRight: [36, 44] };

const rounded = (degrees) => Number(degrees.toFixed(5));
const pairOf = (position) => [position.wrap().lat, position.wrap().lng].map(rounded);

export class CityMap {
  #map = L.map($("map"), { minZoom: 2, maxZoom: 19, zoomSnap: 0.25, fadeAnimation: false, trackResize: false });
  #user = L.layerGroup();
  #overlay = L.layerGroup();
  #here = L.marker([0, 0], {
    icon: icon("here", 20),
    draggable: true,
    keyboard: false,
    zIndexOffset: 2000,
    title: "The query’s position",
  });
  #pins;
  /** What should be in view, and what else is worth including if it lies close by. */
  #targets = [];
  #context = [];
  #isSteering = false;
  /** The `map` of the state that is on show. */
  #held = null;

  constructor() {
    const map = this.#map.setView([20, 0], 2).addLayer(this.#user).addLayer(this.#overlay);
    map.attributionControl.setPrefix(false);
    L.control.scale({ imperial: false, position: "bottomleft" }).addTo(map);
    this.#pins = new Pins(map);
    this.#standOnClick();
    map.on("moveend", () => this.#moved()).on("tooltipopen", ({ tooltip }) => keepInside(tooltip, map));
    this.#here.on("dragend", () => standAt(pairOf(this.#here.getLatLng())));
    $("search-area").onclick = () => go({ bbox: this.#box(), city: null, place: null, map: this.#view() });
    $("show-all").onclick = () => {
      note({ map: null });
      this.#frame(true);
    };
    new ResizeObserver(() => this.#frame(false)).observe($("map"));
  }

  centre = () => pairOf(this.#map.getCenter());

  useBase(start) {
    this.base = new BaseLayer(this.#map, start);
  }

  showUser(user) {
    if (!differs($("legend"), user)) return;
    const { layers, landmarks } = drawUser(user);
    $("legend").hidden = !layers.length;
    this.#user.clearLayers();
    for (const layer of layers) this.#user.addLayer(layer);
    this.#pins.keepClear("user", landmarks);
  }

  /**
   * Draws `pins`, joined in order if `isRoute`, and marks the opened `place`. A new `subject` is
   * framed afresh; otherwise the map moves only if something has fallen outside it.
   */
  show({ pins = [], isRoute = false, targets = pins, context = [], place, subject }) {
    const here = state.at ? [{ lat: state.at[0], lon: state.at[1] }] : [];
    const opened = [place].filter((each) => each && located(each));
    if (
      differs($("stage"), [
        pins.map((pin) => [pin.poi_id, pin.name, pin.lat, pin.lon]),
        isRoute,
        here,
        opened,
        state.bbox,
      ])
    ) {
      this.#pins.show(pins);
      this.#drawOverlay(isRoute ? [...here, ...pins] : [], opened);
      if (state.at) this.#here.setLatLng(state.at).addTo(this.#map);
      else this.#here.remove();
      this.#pins.keepClear("here", here);
    }
    this.#targets = opened.length ? opened : targets.filter(located);
    this.#context = [...here, ...context, ...(opened.length ? pins : [])].filter(located);
    this.#frame(differs($("map"), subject) || (this.#held !== null && state.map === null));
  }

  #drawOverlay(route, opened) {
    const shapes = [L.polyline(route, { className: "route", interactive: false })];
    if (state.bbox) {
      const [west, south, east, north] = state.bbox;
      const corners = [
        [south, west],
        [north, east < west ? east + 360 : east],
      ];
      shapes.push(L.rectangle(corners, { className: "area", fill: false, interactive: false }));
    }
    for (const place of opened) {
      const marker = L.marker(place, { icon: icon("opened", 38), keyboard: false });
      shapes.push(marker.bindTooltip(label(nameOf(place)), { direction: "top", offset: [0, -18] }));
    }
    this.#overlay.clearLayers();
    for (const shape of shapes) this.#overlay.addLayer(shape);
  }

  /** A click that closes a popup, or is half of a double click, is not a choice of position. */
  #standOnClick() {
    let [pending, wasReading] = [null, false];
    this.#map.on("mousedown", () => (wasReading = Boolean($("map").querySelector(".leaflet-popup"))));
    this.#map.on("dblclick zoomstart", () => clearTimeout(pending));
    this.#map.on("click", ({ latlng, originalEvent }) => {
      clearTimeout(pending);
      if (wasReading || originalEvent.detail > 1 || state.view === "history") return;
      pending = setTimeout(() => standAt(pairOf(latlng)), DOUBLE_CLICK_MS);
    });
  }

  #view() {
    return [...this.centre(), this.#map.getZoom()];
  }

  #box() {
    const bounds = this.#map.getBounds();
    const [[south, west], [north, east]] = [bounds.getSouthWest(), bounds.getNorthEast()].map(pairOf);
    return bounds.getEast() - bounds.getWest() >= 360 ? [-180, south, 180, north] : [west, south, east, north];
  }

  #moved() {
    if (this.#isSteering) return;
    note({ map: (this.#held = this.#view()) });
    this.#countHidden();
  }

  #hidden() {
    return this.#targets.filter((target) => !this.#map.getBounds().contains(target)).length;
  }

  #countHidden() {
    $("show-all").hidden = !this.#hidden();
    $("show-all").textContent = `Show ${count(this.#hidden(), "place")} off the map`;
  }

  #frame(afresh) {
    if (!$("map").clientWidth) return;
    this.#isSteering = true;
    this.#map.invalidateSize({ animate: false });
    if (state.map) {
      if (String(state.map) !== String(this.#held))
        this.#map.setView(state.map.slice(0, 2), state.map[2], { animate: false });
    } else if (afresh || this.#hidden()) {
      this.#fit();
    }
    this.#held = state.map;
    this.#isSteering = false;
    this.#countHidden();
  }

  #fit() {
    const points = this.#targets.length ? this.#targets : this.#context.slice(0, 1);
    if (!points.length) return;
    const bounds = L.latLngBounds(points);
    const middle = bounds.getCenter();
    const reach = Math.max(2000, middle.distanceTo(bounds.getNorthEast()));
    for (const point of this.#context) {
      if (middle.distanceTo(point) < reach) bounds.extend(point);
    }
    this.#map.fitBounds(bounds, { ...PADDING, maxZoom: points === this.#targets ? 17 : 12, animate: false });
  }
}
