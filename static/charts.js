// The charts of the results page.
"use strict";

const Charts = (() => {
  const { $, el, fill, say, small } = Dom;
  const { capitalised, listed, percent, plural } = Format;
  const { estimatorName, fullName, rowName, scopesOf, sizing, taskName, threshold, tunedTag, withEstimator } = Labels;
  const { ascending, distinct, least } = Lists;
  const { byFamily, frameTraces, legend, legendTraces, trace } = Marks;
  const { costAxis, plain, plot, themed } = Plot;
  const { COSTS, pairError, precisionRank, study, worded } = Study;
  const { amount } = Units;

  const CROWD = 40; // marks in one chart, beyond which they are smaller
  const LABEL = { size: 11, letter: 5.8, line: 14, gap: 14, lifts: [0, 7, -7, 14] }; // px
  const MARK_RADIUS = 6;

  const aucAxis = (scope) => ({ title: { text: `AUC at ${threshold(scope)}` } });

  function savedAs(what, rows, { task, platform, estimator }) {
    return { title: `${what}: ${taskName(task)}, on ${platform.name}, with ${estimator ? estimatorName(estimator) : "all estimators"}`, legend: legendTraces(rows) };
  }

  /** The rows that nothing beats in both cost and accuracy, from cheap to dear. */
  function paretoFront(rows, cost) {
    const front = [];
    for (const row of rows.toSorted((a, b) => a[cost] - b[cost] || b.auc - a.auc)) {
      if (!front.length || row.auc > front.at(-1).auc) front.push(row);
    }
    return front;
  }

  const labelOf = (row, { estimator }) => `${row.held_out ? `Tuned ${row.family.title}` : row.matcher.title} ${sizing(row)}${estimator ? "" : withEstimator(row)}`;

  /**
   * Labels go above and to the left of the front, from the top down, each with a line to its mark. One that would cover a
   * mark or another label is left to the list. `place` gives a row's position in px from the bottom left.
   */
  function frontLabels(front, rows, scope, place, width, height) {
    const taken = rows.map(place).map(([x, y]) => ({ left: x - MARK_RADIUS, right: x + MARK_RADIUS, bottom: y - MARK_RADIUS, top: y + MARK_RADIUS }));
    const free = (a) => a.top <= height && !taken.some((b) => a.left < b.right && b.left < a.right && a.bottom < b.top && b.bottom < a.top);
    return front.filter(({ auc }) => auc > 0).reverse().flatMap((row) => {
      const [text, [x, y]] = [labelOf(row, scope), place(row)];
      const length = text.length * LABEL.letter;
      const right = Math.max(length, x - LABEL.gap);
      const box = LABEL.lifts.map((lift) => ({ left: right - length, right, bottom: y + lift, top: y + lift + LABEL.line })).find(free);
      if (!box) return [];
      taken.push(box);
      return {
        text: plain(text), font: { size: LABEL.size, color: themed("ink") }, borderpad: 0,
        x: x / width, y: y / height, xref: "paper", yref: "paper", ax: right - x, ay: y - box.bottom, xanchor: "right", yanchor: "bottom",
        arrowhead: 0, arrowwidth: 0.7, arrowcolor: themed("quiet"), standoff: 4,
      };
    });
  }

  function listFront(details, front, cost) {
    details.hidden = !front.length;
    fill($("summary", details), `${plural(front.length, "configuration")} on the front`);
    fill($("ol", details), front.toReversed().map((row) => (
      el("li", null, el("span", null, rowName(row), tunedTag(row)), small(`AUC ${percent(row.auc)} for ${amount(row[cost], COSTS[cost].unit)}`)))));
  }

  function lackingNote(lacking, name) {
    const best = least(lacking, (row) => -row.auc);
    const which = lacking.length > 1 ? "the most accurate being " : "";
    return best && `Not drawn, as ${name} was not measured: ${plural(lacking.length, "configuration")}, ${which}${fullName(best)} (AUC ${percent(best.auc)}).`;
  }

  /** `scored` are the rows that have an AUC and can run on the platform. */
  function plotCost(scored, cost, scope) {
    const { name, title, unit } = worded(COSTS[cost], scope);
    const box = $(`#${cost}`);
    const rows = scored.filter((row) => row[cost] > 0);
    if (!rows.length) return plot(box, null);
    const comparable = scopesOf(rows, cost).length < 2;
    const front = comparable ? paretoFront(rows, cost) : [];
    const covers = COSTS[cost].covers ?? listed(scopesOf(rows, cost));
    fill($("figcaption small", box), covers, !comparable && ", which do not compare, so there is no front", rows.some((row) => row.quick) && ", with quick measurements");
    say($(".hint", box), lackingNote(scored.filter((row) => !(row[cost] > 0)), name));
    listFront($(".front", box), front, cost);

    const resolutions = distinct(scored.map((row) => row.resolution)).sort(ascending);
    const size = (row) => (rows.length > CROWD ? 6.5 : 9) * (1 + (0.8 * resolutions.indexOf(row.resolution)) / Math.max(1, resolutions.length - 1));
    const at = (own) => ({ x: own.map((row) => row[cost]), y: own.map((row) => row.auc) });
    const hover = (row) => `${plain(fullName(row))}<br>AUC ${percent(row.auc)} for ${amount(row[cost], unit)}${row.held_out ? " (tuned)" : ""}${row.quick ? " (quick)" : ""}${row.disturbed ? " (disturbed)" : ""}`;
    const steps = { type: "scatter", name: "Pareto front", mode: "lines", hoverinfo: "skip", line: { shape: "hv", width: 1.2, dash: "dot", color: themed("quiet") } };
    const { axis, along } = costAxis(rows.map((row) => row[cost]));
    const top = 1.12 * Math.max(1, ...rows.map((row) => row.auc));
    const bottom = -0.04 * top;
    return plot(box, {
      traces: [
        { ...steps, ...at(front) },
        ...byFamily(rows).map(([family, own]) => trace(family, own, { mode: "markers", ...at(own), text: own.map(hover) }, own.map(size))),
        ...frameTraces(rows, at, size),
      ],
      xaxis: { title: { text: `${title}, ${unit}` }, ...axis },
      yaxis: { ...aucAxis(scope), range: [bottom, top] },
      labels: (width, height) => frontLabels(front, rows, scope, (row) => [width * along(row[cost]), (height * (row.auc - bottom)) / (top - bottom)], width, height),
      ...savedAs(`${title} (${covers})`, rows, scope),
    });
  }

  /** Of one family's rows, for each resolution the most accurate at the fullest precision that it has. */
  function fullestPrecision(own) {
    const ranked = own.toSorted((a, b) => b.auc - a.auc);
    return distinct(own.map((row) => row.resolution)).sort(ascending).map((resolution) => least(ranked.filter((row) => row.resolution === resolution), precisionRank));
  }

  function plotResolution(scored, scope) {
    const drawn = byFamily(scored).flatMap(([, own]) => fullestPrecision(own));
    const at = (rows) => ({ x: rows.map((row) => row.resolution), y: rows.map((row) => row.auc) });
    const traces = byFamily(drawn).map(([family, rows]) => {
      const text = rows.map((row) => `${plain(fullName(row))}<br>AUC ${percent(row.auc)}`);
      return trace(family, rows, { mode: "lines+markers", ...at(rows), text });
    }).concat(frameTraces(drawn, at));
    const xaxis = { title: { text: `${scope.task.sizing === "shortest" ? "Shorter" : "Longest"} side, px` }, type: "log", tickvals: study.resolutions };
    fill($("#curves .legend"), legend(drawn));
    plot($("#by-resolution"), { traces, xaxis, yaxis: aucAxis(scope), ...savedAs("Accuracy against resolution", drawn, scope) });
  }

  /** `resolution` is a number, or null for each matcher's most accurate. */
  function bestOfEachFamily(scored, resolution) {
    const candidates = scored.filter((row) => !resolution || row.resolution === resolution);
    return byFamily(candidates).map(([, own]) => least(fullestPrecision(own), (row) => -row.auc));
  }

  function plotRecall(scored, pairs, resolution, scope) {
    const { thresholds, symbol, unit, error: errorName } = scope.task.kind;
    const [widest, drawn] = [thresholds.at(-1), bestOfEachFamily(scored, resolution)];
    const traces = drawn.flatMap((row) => {
      const errors = pairs.pairs.map((_, pair) => pairError(pairs.scores[row.scores], pair)).sort(ascending);
      const recall = (limit) => (100 * (errors.findLastIndex((error) => error <= limit) + 1)) / errors.length;
      const within = errors.filter((error) => error <= widest);
      const steps = { x: [0, ...within, widest], y: [0, ...within.map((_, index) => (100 * (index + 1)) / errors.length), recall(widest)] };
      const text = thresholds.map((angle) => `${plain(fullName(row))}<br>${percent(recall(angle))}% within ${angle}${symbol}`);
      return [
        trace(row.family, [], { mode: "lines", hoverinfo: "skip", line: { shape: "hv" }, ...steps }),
        trace(row.family, thresholds.map(() => row), { mode: "markers", x: thresholds, y: thresholds.map(recall), text }),
        ...frameTraces(thresholds.map(() => row), () => ({ x: thresholds, y: thresholds.map(recall) })),
      ];
    });
    const axes = { xaxis: { title: { text: `${capitalised(errorName)}, ${unit === "deg" ? "degrees" : unit}` }, range: [0, widest] }, yaxis: { title: { text: "Pairs within it, %" } } };
    plot($("#recall"), { traces, ...axes, ...savedAs(`Recall at ${resolution ? `${resolution} px` : "each matcher's best resolution"}`, drawn, scope) });
  }

  return { bestOfEachFamily, plotCost, plotRecall, plotResolution };
})();
