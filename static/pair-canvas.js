// Draws a pair and its correspondences.
"use strict";

const PairCanvas = (() => {
  const { $, el } = Dom;
  const { MAX_ZOOM, aimLens, allowedZoom, lens } = Lens;

  const INKS = { red: "#ff4538", green: "#2bf096" };
  const BLANK = "#2a2f2e";
  const STEPS = 65535; // across an image
  const GAP = 6, STACKED_BELOW = 400, TALLEST = 560; // px
  const scenes = new Map(); // canvas -> { sizes, images, points, hidden }

  /** [[x0, y0], [x1, y1]] for each correspondence, from 0 at one edge of an image to 1 at the other. */
  function unpack(base64) {
    const bytes = atob(base64);
    const share = (at) => (bytes.charCodeAt(at) | (bytes.charCodeAt(at + 1) << 8)) / STEPS;
    return Array.from({ length: bytes.length / 8 }, (_, i) => [0, 4].map((end) => [share(8 * i + end), share(8 * i + end + 2)]));
  }

  async function loadImage(address) {
    if (!address) return null;
    const image = el("img", { src: address });
    return image.decode().then(() => image, () => null);
  }

  /** Where the two images lie on a canvas of this width: in a row, or stacked where a row would be too low. */
  function frames(sizes, width) {
    const [aspect0, aspect1] = sizes.map(([w, h]) => w / h);
    if (width < STACKED_BELOW && aspect0 + aspect1 > 2) {
      return [{ x: 0, y: 0, w: width, h: width / aspect0 }, { x: 0, y: width / aspect0 + GAP, w: width, h: width / aspect1 }];
    }
    const h = Math.min(TALLEST, (width - GAP) / (aspect0 + aspect1));
    const x = (width - GAP - h * (aspect0 + aspect1)) / 2;
    return [{ x, y: 0, w: h * aspect0, h }, { x: x + h * aspect0 + GAP, y: 0, w: h * aspect1, h }];
  }

  function paint(canvas) {
    const { sizes, images, points, hidden } = scenes.get(canvas);
    const width = canvas.clientWidth;
    if (!width) return;
    const boxes = frames(sizes, width);
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round((boxes[1].y + boxes[1].h) * devicePixelRatio);
    canvas.classList.toggle("zoomed", lens.zoom > 1);
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = "high";
    const inks = Object.keys(INKS).filter((ink) => points && !hidden.includes(ink));
    const corners = lens.centres.map((centre) => centre.map((value) => value - 0.5 / lens.zoom));
    boxes.forEach(({ x, y, w, h }, side) => {
      const [image, [left, top]] = [images[side], corners[side]];
      context.fillStyle = BLANK;
      context.fillRect(x, y, w, h);
      if (image) context.drawImage(image, left * image.width, top * image.height, image.width / lens.zoom, image.height / lens.zoom, x, y, w, h);
      if (image && inks.length) mute(context, x, y, w, h);
    });

    const place = ([u, v], side) => {
      const [left, top] = corners[side];
      const [across, down] = [(u - left) * lens.zoom, (v - top) * lens.zoom];
      const { x, y, w, h } = boxes[side];
      return { x: x + across * w, y: y + down * h, inside: Math.max(Math.abs(across - 0.5), Math.abs(down - 0.5)) <= 0.5 + 1e-6 };
    };
    const layers = inks.map((ink) => {
      const ends = points[ink].map((match) => match.map(place));
      return { ink, lines: hidden.includes("lines") ? [] : ends.filter(([a, b]) => a.inside && b.inside), dots: ends.flat().filter((end) => end.inside) };
    });
    paintLayers(context, layers, boxes[0].h);
  }

  /** Greys and dims a picture, so that its own reds and greens do not pass for correspondences. */
  function mute(context, ...box) {
    for (const [blend, colour] of [["saturation", "#80808080"], ["source-over", "#00000038"]]) {
      context.globalCompositeOperation = blend;
      context.fillStyle = colour;
      context.fillRect(...box);
    }
  }

  /** The more there is to draw, the finer and fainter it gets, so that the pictures still show. */
  function paintLayers(context, layers, height) {
    const crowding = (kind) => layers.reduce((sum, layer) => sum + layer[kind].length, 0) / height;
    context.globalAlpha = Math.min(0.85, Math.max(0.04, 0.26 / crowding("lines") ** 0.8));
    for (const { ink, lines } of layers) {
      context.strokeStyle = INKS[ink];
      for (const [a, b] of lines) {
        context.beginPath();
        context.moveTo(a.x, a.y);
        context.lineTo(b.x, b.y);
        context.stroke();
      }
    }
    context.globalAlpha = 1;
    const radius = Math.min(2.6, Math.max(1.1, (height / 170) / crowding("dots") ** 0.25));
    for (const { ink, dots } of layers) {
      context.fillStyle = INKS[ink];
      context.beginPath();
      for (const { x, y } of dots) {
        if (ink === "red") { // squares, for readers who do not tell red from green
          context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
        } else {
          context.moveTo(x + radius, y);
          context.arc(x, y, radius, 0, 2 * Math.PI);
        }
      }
      context.fill();
    }
  }

  function setScene(canvas, scene) {
    canvas.hidden = !scene;
    if (scene) scenes.set(canvas, scene);
    else scenes.delete(canvas);
  }

  /** Centres one side's frame on a point of its image, and repaints every canvas. */
  function moveLens(zoom, side = 0, centre = lens.centres[side]) {
    aimLens(zoom, side, centre, [...scenes.values()].flatMap(({ points }) => points?.green ?? []));
    $("#zoom-out").disabled = lens.zoom === 1;
    $("#zoom-in").disabled = lens.zoom === MAX_ZOOM;
    for (const canvas of scenes.keys()) paint(canvas);
  }

  function setUpCanvas(canvas) {
    let drag; // the frame in which it began, and where the pointer was last
    const frameAt = ({ offsetX, offsetY }) => {
      const boxes = frames(scenes.get(canvas).sizes, canvas.clientWidth);
      const side = Number(offsetX >= boxes[1].x && offsetY >= boxes[1].y);
      return { side, ...boxes[side] };
    };
    const shift = (zoom, side, by) => moveLens(zoom, side, lens.centres[side].map((value, axis) => value + by[axis]));
    const zoomAt = (event, factor) => {
      const { side, x, y, w, h } = frameAt(event);
      const zoom = allowedZoom(lens.zoom * factor);
      const gain = 1 / lens.zoom - 1 / zoom; // keeps the point under the pointer in its place
      shift(zoom, side, [((event.offsetX - x) / w - 0.5) * gain, ((event.offsetY - y) / h - 0.5) * gain]);
    };
    canvas.ondblclick = (event) => zoomAt(event, event.shiftKey ? 0.5 : 2);
    canvas.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return; // a pinch sets this too, and a plain wheel scrolls the page
      event.preventDefault();
      zoomAt(event, 2 ** (-event.deltaY / 150));
    }, { passive: false });
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      drag = { frame: frameAt(event), last: event };
    };
    canvas.onpointermove = (event) => {
      if (!canvas.hasPointerCapture(event.pointerId) || lens.zoom === 1) return;
      const { frame: { side, w, h }, last } = drag;
      drag.last = event;
      shift(lens.zoom, side, [(last.clientX - event.clientX) / w / lens.zoom, (last.clientY - event.clientY) / h / lens.zoom]);
    };
  }

  return { loadImage, moveLens, setScene, setUpCanvas, unpack };
})();
