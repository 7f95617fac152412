// The numbered pins. One that would cover a better one steps aside, on a stalk to its true place.

import { kindsOf, nameOf } from "../core/format.js";
import { colourOf } from "../views/colours.js";
import { openPlace, point } from "../views/rows.js";
import { icon, label } from "./shapes.js";

const SIZE = 26;
const TOOLS = 42; // the height of the buttons along the map's top
const GOLDEN_ANGLE = 2.4;
const MOST_STEPS = 5000;

export class Pins {
  #map;
  #pins = new Map();
  #landmarks = {};
  #stalks = L.layerGroup();

  constructor(map) {
    this.#map = map.addLayer(this.#stalks).on("moveend", () => this.#spread());
    document.addEventListener("point", ({ detail }) => this.#highlight(detail));
  }

  show(items) {
    this.#pins.forEach(({ pin }) => pin.remove());
    this.#pins.clear();
    items.forEach((item, rank) => {
      // The list offers the same by keyboard, so pins stay out of the tab order.
      const pin = L.marker(item, { icon: icon("pin", SIZE, String(rank + 1)), zIndexOffset: 1000, keyboard: false });
      pin.bindTooltip(label(nameOf(item), kindsOf(item).join(", ")), { direction: "top", offset: [0, -14] });
      pin.on({ mouseover: () => point(item.poi_id), mouseout: () => point(null), click: () => openPlace(item) });
      pin.addTo(this.#map).getElement().style.setProperty("--colour", colourOf(item));
      this.#pins.set(item.poi_id, { pin, item, color: colourOf(item) });
    });
    this.#spread();
  }

  /** Leaves a named set of positions uncovered from now on. */
  keepClear(name, positions) {
    this.#landmarks[name] = positions;
    this.#spread();
  }

  #highlight(poiId) {
    for (const [id, { pin }] of this.#pins) {
      const isPointed = pin.getElement().classList.toggle("pointed", id === poiId);
      if (isPointed && this.#map.getBounds().contains(pin.getLatLng())) pin.openTooltip();
      else pin.closeTooltip();
    }
  }

  #spread() {
    const taken = Object.values(this.#landmarks)
      .flat()
      .map((place) => this.#map.project(place));
    const view = this.#map.getPixelBounds();
    const inner = L.bounds(view.min.add([SIZE / 2, TOOLS + SIZE / 2]), view.max.subtract([SIZE / 2, SIZE / 2]));
    this.#stalks.clearLayers();
    for (const { pin, item, color } of this.#pins.values()) {
      const home = this.#map.project(item);
      const isFree = (at) =>
        (!view.contains(home) || inner.contains(at)) && taken.every((other) => other.distanceTo(at) >= SIZE);
      let position = home;
      for (let step = 1; !isFree(position) && step < MOST_STEPS; step++) {
        const way = L.point(Math.cos(step * GOLDEN_ANGLE), Math.sin(step * GOLDEN_ANGLE));
        position = home.add(way.multiplyBy(4 * Math.sqrt(step)));
      }
      taken.push(position);
      pin.setLatLng(this.#map.unproject(position));
      if (position !== home) {
        L.polyline([item, pin.getLatLng()], { color, weight: 2, interactive: false }).addTo(this.#stalks);
      }
    }
  }
}
