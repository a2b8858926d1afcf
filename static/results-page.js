// The results page as a whole.
"use strict";

{
  const { backendResolutions, backendTable } = BackendTable;
  const { plotCost, plotRecall, plotResolution } = Charts;
  const { errorsFile } = Comparisons;
  const { $, $$, el, fill, say } = Dom;
  const { listed, plural, sentence } = Format;
  const { groupTables } = GroupTable;
  const { borrowedAccuracy, nameWithState, whyUnmeasured } = Labels;
  const { ascending, distinct } = Lists;
  const { load, loaded } = Loader;
  const { legend } = Marks;
  const { anglesTable, overviewTable, platformsTable, tasksInUnit } = ResultTables;
  const { hasData, pick, readScope, showState, start, update } = State;
  const { COSTS, byAccuracy, cannotRun, configurations, mainFiles, moreFile, study, worded } = Study;

  const NAMED_AT_ONCE = 4;
  let resultsDrawn = 0;

  function unmeasuredCosts(all, scope) {
    if (all.every((row) => row.auc == null)) return "Accuracy is not measured on this task, so there is nothing to chart.";
    const missing = Object.keys(COSTS).filter((cost) => all.every((row) => row[cost] == null));
    const note = missing.length ? sentence(`${listed(missing.map((cost) => worded(COSTS[cost], scope).name))} ${missing.length > 1 ? "were" : "was"} not measured here`) : "";
    return [note, ...distinct(missing.map((cost) => whyUnmeasured(all, cost))), borrowedAccuracy(all, scope.platform)].join(" ").trim();
  }

  function notDrawn(all, { platform }) {
    const rows = all.filter((row) => row.auc != null && cannotRun(row)).sort(byAccuracy);
    const names = [...rows.slice(0, NAMED_AT_ONCE).map(nameWithState), rows.length > NAMED_AT_ONCE && `${rows.length - NAMED_AT_ONCE} more`];
    return rows.length > 0 && `The charts leave out what cannot run on ${platform.name}: ${names.filter(Boolean).join("; ")}.`;
  }

  function tunedElsewhere(scope) {
    const count = configurations({ ...scope, estimator: null }).filter((row) => row.held_out && scope.estimator && row.estimator !== scope.estimator).length;
    const button = el("button", { type: "button", class: "link", onclick: () => update({ estimator: "all" }) }, "Show all estimators");
    return count > 0 && [`${plural(count, "tuned row")} ${count > 1 ? "use" : "uses"} another estimator. `, button];
  }

  /** The tables set this view beside those of the other tasks, platforms and angles. */
  function neededFiles(scope) {
    const others = [...tasksInUnit(scope).map((task) => ({ task })), ...study.platforms.map((platform) => ({ platform })), ...scope.task.kind.thresholds.map((angle) => ({ angle }))];
    return [moreFile(scope), ...others.flatMap((other) => mainFiles({ ...scope, ...other }))];
  }

  async function drawResults() {
    const turn = ++resultsDrawn;
    const scope = readScope({ takesAll: true });
    if (!hasData(scope, neededFiles(scope))) return;
    const all = configurations(scope);
    if (!hasData(scope, all.filter((row) => row.auc != null).map(errorsFile))) return;
    const scored = all.filter((row) => row.auc != null && !cannotRun(row));
    const resolutions = distinct(scored.map((row) => row.resolution)).sort(ascending);
    const curves = pick(scope.problems, "curves", resolutions, null);
    const compare = pick(scope.problems, "compare", Object.keys(COSTS));
    fill($("[name=curves]"), el("option", { value: "" }, "Best resolution"), resolutions.map((value) => el("option", { value }, `${value} px`)));
    const [sizes, usual] = backendResolutions(all, scope);
    const backends = pick(scope.problems, "backends", sizes, usual ?? null);
    fill($("[name=backends]"), sizes.map((value) => el("option", { value }, `${value} px`))).hidden = !sizes.length;
    showState(scope, { curves: curves ?? "", compare, backends, estimator: scope.estimator ?? "all" });
    say($("#tuned-elsewhere"), tunedElsewhere(scope));

    fill($("#costs .legend"), legend(scored.filter((row) => row.resources.status === "ok")));
    for (const note of $$(".not-drawn")) say(note, notDrawn(all, scope));
    $("#curves").hidden = $("#recall").hidden = !scored.length;
    $("#overview").parentElement.hidden = tasksInUnit(scope).length < 2;
    for (const cost of Object.keys(COSTS)) plotCost(scored, cost, scope);
    plotResolution(scored, scope);
    $("#unmeasured").textContent = unmeasuredCosts(all, scope);
    fill($("#overview"), overviewTable(scope));
    fill($("#angles"), anglesTable(scope));
    fill($("#backends"), backendTable(all.filter((row) => row.resolution === backends), scope));
    fill($("#side-by-side"), platformsTable(scope, compare));
    if (!loaded.has(scope.task.file)) $("#groups").parentElement.hidden = true; // another task's must not stand in
    const pairs = await load(scope.task.file);
    if (turn !== resultsDrawn) return;
    plotRecall(scored, pairs, curves, scope);
    const groups = groupTables(scored, pairs.groupings, curves, scope);
    fill($("#groups"), groups).parentElement.hidden = !groups;
  }

  start(drawResults);
  for (const media of ["(prefers-color-scheme: dark)", "(orientation: portrait)"]) matchMedia(media).onchange = drawResults;
}
