// The numbered pins. One that would cover a better one steps aside, on a stalk to its true place.

import { icon, label, nameOf } from "./dom.js";

const SIZE = 26;
const GOLDEN_ANGLE = 2.4;

export class Pins {
  #map;
  #on;
  #pins = new Map();
  #landmarks = {};
  #stalks = L.layerGroup();

  constructor(map, on) {
    this.#map = map.addLayer(this.#stalks).on("zoomend", () => this.#spread());
    this.#on = on;
  }

  show(items, colourOf) {
    this.#pins.forEach(({ pin }) => pin.remove());
    this.#pins.clear();
    items.forEach((item, rank) => {
      // The list offers the same by keyboard, so pins stay out of the tab order.
      const pin = L.marker(item, { icon: icon("pin", SIZE, String(rank + 1)), zIndexOffset: 1000, keyboard: false });
      pin.bindTooltip(label(nameOf(item), item.categories.join(", ")), { direction: "top", offset: [0, -14] });
      pin.on("mouseover", () => this.#on.point(item.poi_id));
      pin.on("mouseout", () => this.#on.point(null));
      pin.on("click", () => this.#on.choose(item.poi_id));
      pin.addTo(this.#map).getElement().style.setProperty("--colour", colourOf(item));
      this.#pins.set(item.poi_id, { pin, item, color: colourOf(item) });
    });
    this.#spread();
  }

  /** Leaves a named position uncovered from now on; null frees it. */
  keepClear(name, position) {
    this.#landmarks[name] = position;
    this.#spread();
  }

  highlight(poiId) {
    for (const [id, { pin }] of this.#pins) {
      if (pin.getElement().classList.toggle("pointed", id === poiId)) pin.openTooltip();
      else pin.closeTooltip();
    }
  }

  #spread() {
    const taken = Object.values(this.#landmarks).filter(Boolean).map((place) => this.#map.project(place));
    this.#stalks.clearLayers();
    for (const { pin, item, color } of this.#pins.values()) {
      const home = this.#map.project(item);
      let spot = home;
      for (let step = 1; taken.some((other) => other.distanceTo(spot) < SIZE); step++) {
        const way = L.point(Math.cos(step * GOLDEN_ANGLE), Math.sin(step * GOLDEN_ANGLE));
        spot = home.add(way.multiplyBy(4 * Math.sqrt(step)));
      }
      taken.push(spot);
      pin.setLatLng(this.#map.unproject(spot));
      if (spot !== home) {
        L.polyline([item, pin.getLatLng()], { color, weight: 2, interactive: false }).addTo(this.#stalks);
      }
    }
  }
}
