// The results page as a whole.
"use strict";

{
  const { legend, plotCost, plotRecall, plotResolution } = Charts;
  const { $, $$, el, fill } = Dom;
  const { listed, sentence } = Format;
  const { borrowedAccuracy, whyUnmeasured } = Labels;
  const { ascending, distinct } = Lists;
  const { load } = Loader;
  const { anglesTable, halfPrecisionTable, overviewTable, platformsTable } = ResultTables;
  const { readScope, showState, start, state } = State;
  const { COSTS, configurations, study } = Study;

  let resultsDrawn = 0;

  function unmeasuredCosts(all, scope) {
    if (all.every((row) => row.auc == null)) return "Accuracy is not measured on this task, so there is nothing to chart.";
    const missing = Object.keys(COSTS).filter((cost) => all.every((row) => row[cost] == null));
    const note = missing.length ? sentence(`${listed(missing.map((cost) => COSTS[cost].name))} ${missing.length > 1 ? "were" : "was"} not measured here`) : "";
    return [note, ...distinct(missing.map((cost) => whyUnmeasured(all, cost))), borrowedAccuracy(all, scope.platform)].join(" ").trim();
  }

  async function drawResults() {
    const turn = ++resultsDrawn;
    const scope = readScope();
    const all = configurations(scope);
    const scored = all.filter((row) => row.auc != null);
    const resolutions = distinct(scored.map((row) => row.resolution)).sort(ascending);
    const curves = resolutions.find((resolution) => String(resolution) === state.get("curves"));
    const compare = Object.keys(COSTS).find((cost) => cost === state.get("compare")) ?? "runtime_ms";
    fill($("[name=curves]"), el("option", { value: "" }, "Best resolution"), resolutions.map((value) => el("option", { value }, `${value} px`)));
    showState(scope, { curves: curves ?? "", compare });

    for (const box of $$(".legend")) fill(box, legend(scored));
    $("#curves").hidden = $("#recall").hidden = !scored.length;
    $("#overview").parentElement.hidden = study.tasks.length < 2;
    for (const cost of Object.keys(COSTS)) plotCost(all, cost, scope.angle);
    plotResolution(scored, scope.angle);
    $("#unmeasured").textContent = unmeasuredCosts(all, scope);
    fill($("#overview"), overviewTable(scope));
    fill($("#angles"), anglesTable(all));
    fill($("#half"), halfPrecisionTable(all, scope.angle));
    fill($("#side-by-side"), platformsTable(scope, compare));
    const pairs = await load(scope.task.file);
    if (turn === resultsDrawn) plotRecall(scored, pairs, curves);
  }

  start(drawResults);
  matchMedia("(prefers-color-scheme: dark)").onchange = drawResults;
}
