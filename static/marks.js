// The marks of the charts, and their legends.
"use strict";

const Marks = (() => {
  const { el } = Dom;
  const { colourClass } = Labels;
  const { distinct } = Lists;
  const { plain, themed } = Plot;
  const { study } = Study;

  // Shapes tell matchers apart where colours cannot. Each has Plotly's name and an outline for the legend.
  const SHAPES = [
    ["circle", "M1 6a5 5 0 1 0 10 0a5 5 0 1 0-10 0"],
    ["square", "M1.5 1.5h9v9h-9z"],
    ["diamond", "M6 0l6 6-6 6-6-6z"],
    ["triangle-up", "M6 1l6 10H0z"],
    ["cross", "M4 0h4v4h4v4H8v4H4V8H0V4h4z"],
    ["triangle-down", "M6 11l6-10H0z"],
    ["x", "M3 0l3 3 3-3 3 3-3 3 3 3-3 3-3-3-3 3-3-3 3-3-3-3z"],
  ];
  // A mark's filling tells half precision from full.
  const FILLINGS = { mp: "-open-dot", fp16: "-open" };
  const CENTRE_DOT = "M5.5 5.5h1v1h-1z";

  const shape = (matcher) => SHAPES[matcher.colour % SHAPES.length];

  function byMatcher(rows) {
    return study.matchers.map((matcher) => [matcher, rows.filter((row) => row.matcher === matcher)]).filter(([, own]) => own.length);
  }

  /** A trace of one matcher, with a mark for each of `rows`. */
  function trace(matcher, rows, rest, size = 9) {
    const color = themed(colourClass(matcher));
    const symbol = rows.map((row) => shape(matcher)[0] + (FILLINGS[row.precision] ?? ""));
    const line = { color: themed("panel"), width: rows.map((row) => (FILLINGS[row.precision] ? 1.5 : 0.5)) };
    const marker = { color, size, symbol, opacity: 1, line };
    return { type: "scatter", name: plain(matcher.title), hoverinfo: "text", cliponaxis: false, marker, ...rest, line: { color, width: 2, ...rest.line } };
  }

  /** The matchers of these rows, and their precisions if any is not a full one. */
  function legendEntries(rows) {
    const fillings = ["", ...Object.values(FILLINGS)].map((filling) => ({
      label: distinct(rows.map((row) => row.precision)).filter((precision) => (FILLINGS[precision] ?? "") === filling).join(" or "),
      colour: "colour-9", shape: SHAPES[0], filling,
    })).filter(({ label }) => label);
    return [
      ...byMatcher(rows).map(([matcher]) => ({ label: matcher.title, colour: colourClass(matcher), shape: shape(matcher), filling: "" })),
      ...(fillings.some(({ filling }) => filling) ? fillings : []),
    ];
  }

  function legend(rows) {
    return legendEntries(rows).map(({ label, colour, shape: [, outline], filling }) => {
      const mark = el("span", { class: `${colour} ${filling && "open"}` });
      mark.innerHTML = `<svg viewBox="0 0 12 12" aria-hidden="true"><path d="${outline}${filling.endsWith("dot") ? CENTRE_DOT : ""}"/></svg>`;
      return el("span", null, mark, label);
    });
  }

  /** The same for Plotly, which draws the legend of a saved chart. */
  function legendTraces(rows) {
    return legendEntries(rows).map(({ label, colour, shape: [symbol], filling }) => (
      { type: "scatter", mode: "markers", name: plain(label), x: [null], y: [null], marker: { color: themed(colour), size: 9, symbol: symbol + filling } }));
  }

  return { byMatcher, legend, legendTraces, trace };
})();
