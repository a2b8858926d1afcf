// The zoom that all canvases share. It follows the correct correspondences from one image to the other.
"use strict";

const Lens = (() => {
  const { ascending } = Lists;

  const MAX_ZOOM = 16;
  const NEIGHBOURS = 9; // the least number of correspondences to go by
  const lens = { zoom: 1, centres: [[0.5, 0.5], [0.5, 0.5]] }; // of each frame, as shares of its image

  const clamp = (value, lowest, highest) => Math.min(highest, Math.max(lowest, value));
  const median = (values) => values.sort(ascending)[values.length >> 1];
  const allowedZoom = (zoom) => clamp(zoom, 1, MAX_ZOOM);

  /** Where the other image shows what lies around `centre` in image `side`. `matches` are [[x0, y0], [x1, y1]] each. */
  function counterpart(centre, side, matches) {
    const distance = (match) => Math.max(...centre.map((value, axis) => Math.abs(match[side][axis] - value)));
    const ranked = matches.map((match) => [distance(match), match]).sort(([a], [b]) => a - b);
    const near = ranked.filter(([away], rank) => rank < NEIGHBOURS || away <= 0.5 / lens.zoom).map(([, match]) => match);
    return centre.map((value, axis) => value + (median(near.map((match) => match[1 - side][axis] - match[side][axis])) ?? 0));
  }

  function aimLens(zoom, side, centre, matches) {
    lens.zoom = allowedZoom(zoom);
    const inside = (point) => point.map((value) => clamp(value, 0.5 / lens.zoom, 1 - 0.5 / lens.zoom));
    lens.centres[side] = inside(centre);
    lens.centres[1 - side] = inside(counterpart(lens.centres[side], side, matches));
  }

  return { MAX_ZOOM, aimLens, allowedZoom, lens };
})();
