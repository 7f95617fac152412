// What lies under everything: a tile server's streets, or else the city sketched from its places.

import { $, element } from "../core/dom.js";
import { showProblem } from "../core/notices.js";
import { Backdrop } from "./backdrop.js";

const TILE_PATIENCE_MS = 6000;

export class BaseLayer {
  #map;
  #backdrop = new Backdrop({ noWrap: true, className: "backdrop" });

  constructor(map, { tile_url, tile_attribution }) {
    this.#map = map.on("moveend", () => this.refresh(false));
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#backdrop.redraw();
    if (tile_url) this.#useTiles(tile_url, tile_attribution);
    else this.#backdrop.addTo(map);
  }

  refresh(force) {
    if (this.#map.hasLayer(this.#backdrop)) this.#backdrop.follow(this.#map, force).catch(showProblem);
  }

  /** The server counts as down while a view's tiles fail or hang, and none arrives. */
  #useTiles(url, credit) {
    const attribution = element("span", {}, credit).innerHTML;
    const tiles = L.tileLayer(url, { attribution, maxZoom: 19, className: "tiles", referrerPolicy: "strict-origin" });
    let [arrived, patience] = [false, null];
    const judge = () => {
      clearTimeout(patience);
      $("no-tiles").hidden = arrived;
      if (arrived) return this.#backdrop.remove();
      this.#backdrop.addTo(this.#map);
      this.refresh(false);
    };
    tiles.on("loading", () => {
      clearTimeout(patience);
      [arrived, patience] = [false, setTimeout(judge, TILE_PATIENCE_MS)];
    });
    tiles.on("tileload", () => {
      arrived = true;
      judge();
    });
    tiles.on("load", judge);
    tiles.addTo(this.#map);
  }
}
