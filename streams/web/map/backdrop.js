// With no tile server, the city is drawn from its own places: each a faint dot with a soft halo.

import { call } from "../core/server.js";

const clamp = (value, limit) => Math.max(-limit, Math.min(limit, value));

/** A disc of a six-digit hex colour that fades to nothing at its edge. */
function softDisc(colour, radius) {
  const half = Math.ceil(radius);
  const disc = new OffscreenCanvas(2 * half, 2 * half);
  const pen = disc.getContext("2d");
  const fade = pen.createRadialGradient(half, half, 0, half, half, half);
  ["b0", "80", "28", "00"].forEach((alpha, step) => fade.addColorStop(step / 3, colour + alpha));
  pen.fillStyle = fade;
  pen.fillRect(0, 0, disc.width, disc.height);
  return disc;
}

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
    const halo = Math.min(Math.max(scale / 520, 9), 120);
    const reaches = (at, tileIndex) => Math.abs(at * scale - (tileIndex + 0.5) * size) < size / 2 + 2 * halo;
    const near = this.points
      .filter((point) => reaches(point.x, x) && reaches(point.y, y))
      .map((point) => [point.x * scale - x * size, point.y * scale - y * size]);
    const style = getComputedStyle(document.documentElement);
    const glow = softDisc(style.getPropertyValue("--land"), halo);
    // A crowd looks the same with a few halos as with thousands. Cells line up across tiles.
    const cellOf = ([left, top]) => [left + x * size, top + y * size].map((at) => Math.floor((3 * at) / halo)).join();
    for (const [[left, top]] of Map.groupBy(near, cellOf).values()) {
      pen.drawImage(glow, left - halo, top - halo, 2 * halo, 2 * halo);
    }
    const dot = Math.min(Math.max((z - 10.5) * 0.35, 0.6), 2.6);
    pen.fillStyle = style.getPropertyValue("--dot");
    for (const [left, top] of near) {
      pen.beginPath();
      pen.arc(left, top, dot, 0, 2 * Math.PI);
      pen.fill();
    }
    return tile;
  },
});
