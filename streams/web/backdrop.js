// With no tile server, the city is drawn from its own places: each a faint dot with a soft halo.

import { call } from "./server.js";

const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

export const Backdrop = L.GridLayer.extend({
  points: [],
  loaded: null,
  requests: 0,

  /** Fetches the places around the view, unless those in hand already cover it. */
  async follow(map, force = false) {
    const { loaded } = this;
    const covered = loaded?.box.contains(map.getBounds());
    if (!force && covered && (loaded.complete || map.getZoom() <= loaded.zoom)) return;

    const [box, zoom, request] = [map.getBounds().pad(0.6), map.getZoom(), ++this.requests];
    const { lat, lon, complete } = await call("map/places", {
      south: clamp(box.getSouth(), 90),
      west: clamp(box.getWest(), 180),
      north: clamp(box.getNorth(), 90),
      east: clamp(box.getEast(), 180),
    });
    if (request !== this.requests) return;
    this.loaded = { box, zoom, complete };
    this.points = lat.map((_, i) => map.project([lat[i], lon[i]], 0));
    this.redraw();
  },

  createTile({ x, y, z }) {
    const size = this.getTileSize().x;
    const tile = document.createElement("canvas");
    tile.width = tile.height = size * devicePixelRatio;
    const pen = tile.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);

    const scale = 2 ** z;
    const halo = Math.min(Math.max(scale / 1400, 2.5), 48);
    const near = this.points
      .map((point) => [point.x * scale - x * size, point.y * scale - y * size])
      .filter((pixel) => pixel.every((value) => value > -halo && value < size + halo));
    const style = getComputedStyle(document.documentElement);
    const dot = Math.min(Math.max((z - 9) * 0.28, 0.7), 2.4);
    for (const [colour, radius] of [["--land", halo], ["--dot", dot]]) {
      pen.fillStyle = style.getPropertyValue(colour);
      for (const [left, top] of near) {
        pen.beginPath();
        pen.arc(left, top, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
    return tile;
  },
});
