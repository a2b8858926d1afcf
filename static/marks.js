// The marks of the charts, and their legends.
"use strict";

const Marks = (() => {
  const { el } = Dom;
  const { backendName, colourClass } = Labels;
  const { distinct } = Lists;
  const { plain, themed } = Plot;
  const { study } = Study;

  // Shapes tell families apart where colours cannot. Each has Plotly's name and an outline for the legend.
  const SHAPES = [
    ["circle", "M1 6a5 5 0 1 0 10 0a5 5 0 1 0-10 0"],
    ["square", "M1.5 1.5h9v9h-9z"],
    ["diamond", "M6 0l6 6-6 6-6-6z"],
    ["triangle-up", "M6 1l6 10H0z"],
    ["cross", "M4 0h4v4h4v4H8v4H4V8H0V4h4z"],
    ["triangle-down", "M6 11l6-10H0z"],
    ["x", "M3 0l3 3 3-3 3 3-3 3 3 3-3 3-3-3-3 3-3-3 3-3-3-3z"],
  ];
  // A mark's filling tells its precision: an ending of Plotly's name for the shape, or paleness.
  const FULL = { ending: "", opacity: 1 };
  const FILLINGS = { mp: { ...FULL, ending: "-open-dot" }, fp16: { ...FULL, ending: "-open" }, bf16: { ...FULL, ending: "-dot" }, int8: { ...FULL, opacity: 0.4 } };
  const CENTRE_DOT = "M5 5h2v2h-2z";
  const FRAME_PX = 8; // by which a back end's frame is wider than its mark
  const BACKENDS = distinct(study.matchers.map(({ backend }) => backend)).sort();

  const shape = (family) => SHAPES[family.colour % SHAPES.length];
  const filling = (precision) => FILLINGS[precision] ?? FULL;
  const frame = (backend) => SHAPES[BACKENDS.indexOf(backend) % SHAPES.length];

  function byFamily(rows) {
    return study.families.map((family) => [family, rows.filter((row) => row.family === family)]).filter(([, own]) => own.length);
  }

  /** A trace of one family, with a mark for each of `rows`. */
  function trace(family, rows, rest, size = 9) {
    const color = themed(colourClass(family));
    const fillings = rows.map((row) => filling(row.precision));
    const line = { color: themed("panel"), width: fillings.map(({ ending }) => (ending ? 1.5 : 0.5)) };
    const marker = { color, size, line, symbol: fillings.map(({ ending }) => shape(family)[0] + ending), opacity: fillings.map(({ opacity }) => opacity) };
    return { type: "scatter", name: plain(family.title), hoverinfo: "text", cliponaxis: false, marker, ...rest, line: { color, width: 2, ...rest.line } };
  }

  /** For each back end other than torch, a trace of frames around its marks. `at(rows)` gives their x and y. */
  function frameTraces(rows, at, size = () => 9) {
    return BACKENDS.map((backend) => [backend, rows.filter((row) => row.matcher.backend === backend)]).filter(([, own]) => own.length).map(([backend, own]) => ({
      type: "scatter", mode: "markers", name: plain(backend), hoverinfo: "skip", cliponaxis: false, ...at(own),
      marker: { color: themed("quiet"), opacity: 1, symbol: `${frame(backend)[0]}-open`, size: own.map((row) => size(row) + FRAME_PX), line: { width: 1 } },
    }));
  }

  /** The families of these rows, their precisions if any is not a full one, and their back ends. */
  function legendEntries(rows) {
    const precisions = distinct(rows.map((row) => row.precision));
    const fillings = [FULL, ...Object.values(FILLINGS)].map((kind) => (
      { label: precisions.filter((precision) => filling(precision) === kind).join(" or "), colour: "colour-9", shape: SHAPES[0], ...kind }));
    const backends = BACKENDS.filter((backend) => rows.some((row) => row.matcher.backend === backend));
    return [
      ...byFamily(rows).map(([family]) => ({ label: family.title, colour: colourClass(family), shape: shape(family), ...FULL })),
      ...(precisions.some((precision) => precision in FILLINGS) ? fillings.filter(({ label }) => label) : []),
      ...backends.map((backend) => ({ label: `framed: ${backendName(backend)}`, colour: "colour-9", shape: frame(backend), ...FILLINGS.fp16 })),
    ];
  }

  function legend(rows) {
    return legendEntries(rows).map(({ label, colour, shape: [, outline], ending, opacity }) => {
      const mark = el("span", { class: `${colour} ${ending.includes("open") ? "open" : ""}`, style: `opacity:${opacity}` });
      mark.innerHTML = `<svg viewBox="0 0 12 12" aria-hidden="true"><path fill-rule="evenodd" d="${outline}${ending.endsWith("dot") ? CENTRE_DOT : ""}"/></svg>`;
      return el("span", null, mark, label);
    });
  }

  /** The same for Plotly, which draws the legend of a saved chart. */
  function legendTraces(rows) {
    return legendEntries(rows).map(({ label, colour, shape: [symbol], ending, opacity }) => ({
      type: "scatter", mode: "markers", name: plain(label), x: [null], y: [null],
      marker: { color: themed(colour), size: 9, symbol: symbol + ending, opacity, line: { color: themed("panel"), width: 1.5 } },
    }));
  }

  return { byFamily, frameTraces, legend, legendTraces, trace };
})();
