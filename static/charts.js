// The charts of the results page.
"use strict";

const Charts = (() => {
  const { $, el, fill, small } = Dom;
  const { amount, listed, percent } = Format;
  const { colourClass, fullName, scopesOf } = Labels;
  const { ascending, distinct, least } = Lists;
  const { logTicks, plain, plot, themed } = Plot;
  const { COSTS, poseError, study } = Study;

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
  const PRECISION_ORDER = ["fp32", "native", "mp", "fp16"];
  const CROWD = 40; // marks in one chart, beyond which they are smaller

  const shape = (matcher) => SHAPES[matcher.colour % SHAPES.length];

  function byMatcher(rows) {
    return study.matchers.map((matcher) => [matcher, rows.filter((row) => row.matcher === matcher)]).filter(([, own]) => own.length);
  }

  function trace(matcher, rest, size = 9) {
    const color = themed(colourClass(matcher));
    const marker = { color, size, symbol: shape(matcher)[0], opacity: 1, line: { color: themed("panel"), width: 0.5 } };
    return { type: "scatter", name: plain(matcher.title), hoverinfo: "text", cliponaxis: false, marker, ...rest, line: { color, width: 2, ...rest.line } };
  }

  function legend(rows) {
    return byMatcher(rows).map(([matcher]) => {
      const mark = el("span", { class: colourClass(matcher) });
      mark.innerHTML = `<svg viewBox="0 0 12 12" aria-hidden="true"><path d="${shape(matcher)[1]}"/></svg>`;
      return el("span", null, mark, matcher.title);
    });
  }

  /** The rows that nothing beats in both cost and accuracy, from cheap to dear. */
  function paretoFront(rows, cost) {
    const front = [];
    for (const row of rows.toSorted((a, b) => a[cost] - b[cost] || b.auc - a.auc)) {
      if (!front.length || row.auc > front.at(-1).auc) front.push(row);
    }
    return front;
  }

  function plotCost(all, cost, angle) {
    const { title, unit } = COSTS[cost];
    const rows = all.filter((row) => row.status === "ok" && row.auc != null && row[cost] > 0);
    const resolutions = distinct(all.map((row) => row.resolution)).sort(ascending);
    const size = (row) => (rows.length > CROWD ? 6.5 : 9) * (1 + (0.8 * resolutions.indexOf(row.resolution)) / Math.max(1, resolutions.length - 1));
    const at = (own) => ({ x: own.map((row) => row[cost]), y: own.map((row) => row.auc) });
    const label = (row) => `${plain(fullName(row))}<br>AUC ${percent(row.auc)} for ${amount(row[cost], unit)}${row.quick ? " (quick)" : ""}`;
    const front = { type: "scatter", name: "Pareto front", mode: "lines", hoverinfo: "skip", line: { shape: "hv", width: 1.2, dash: "dot", color: themed("quiet") } };
    const marks = byMatcher(rows).map(([matcher, own]) => trace(matcher, { mode: "markers", ...at(own), text: own.map(label) }, own.map(size)));
    const comparable = cost === "runtime_ms" || scopesOf(rows, cost).length < 2;
    const covers = cost === "runtime_ms" ? "matching only" : listed(scopesOf(rows, cost));
    fill($(`#${cost} figcaption`), title, " ", small(covers, !comparable && ", which do not compare, so there is no front", rows.some((row) => row.quick) && ", with quick measurements"));
    const xaxis = { title: { text: `${title}, ${unit}` }, ...(rows.length && logTicks(rows.map((row) => row[cost]))) };
    plot($(`#${cost}`), rows.length ? [{ ...front, ...at(comparable ? paretoFront(rows, cost) : []) }, ...marks] : [], xaxis, `AUC at ${angle}°`);
  }

  /** One matcher's rows at the fullest precision in which it was scored. */
  function fullestPrecision(own) {
    const precision = PRECISION_ORDER.find((name) => own.some((row) => row.precision === name)) ?? own[0].precision;
    return own.filter((row) => row.precision === precision);
  }

  function plotResolution(scored, angle) {
    const traces = byMatcher(scored).map(([matcher, own]) => {
      const rows = fullestPrecision(own);
      const text = rows.map((row) => `${plain(fullName(row))}<br>AUC ${percent(row.auc)}`);
      return trace(matcher, { mode: "lines+markers", x: rows.map((row) => row.resolution), y: rows.map((row) => row.auc), text });
    });
    const xaxis = { title: { text: "Longest side, px" }, type: "log", tickvals: distinct(scored.map((row) => row.resolution)) };
    plot($("#by-resolution"), traces, xaxis, `AUC at ${angle}°`);
  }

  /** `resolution` is a number, or null for each matcher's most accurate. */
  function plotRecall(scored, pairs, resolution) {
    const widest = study.angles.at(-1);
    const traces = byMatcher(scored.filter((row) => !resolution || row.resolution === resolution)).flatMap(([matcher, own]) => {
      const row = least(fullestPrecision(own), (candidate) => -candidate.auc);
      const errors = pairs.pairs.map((_, pair) => poseError(pairs.scores[row.scores], pair)).sort(ascending);
      const recall = (limit) => (100 * (errors.findLastIndex((error) => error <= limit) + 1)) / errors.length;
      const within = errors.filter((error) => error <= widest);
      const steps = { x: [0, ...within, widest], y: [0, ...within.map((_, index) => (100 * (index + 1)) / errors.length), recall(widest)] };
      const text = study.angles.map((angle) => `${plain(fullName(row))}<br>${percent(recall(angle))}% within ${angle}°`);
      return [
        trace(matcher, { mode: "lines", hoverinfo: "skip", line: { shape: "hv" }, ...steps }),
        trace(matcher, { mode: "markers", x: study.angles, y: study.angles.map(recall), text }),
      ];
    });
    plot($("#recall"), traces, { title: { text: "Pose error, degrees" }, range: [0, widest] }, "Pairs within it, %");
  }

  return { legend, plotCost, plotRecall, plotResolution };
})();
