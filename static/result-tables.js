// The tables of the results page.
"use strict";

const ResultTables = (() => {
  const { el, numberCell, small, table, tag } = Dom;
  const { listed, percent } = Format;
  const { dot, markedName, pixels, rowName, scopesOf, stateTag, threshold } = Labels;
  const { distinct, least } = Lists;
  const { COSTS, byAccuracy, cannotRun, configurations, isVariant, study, worded } = Study;
  const { cellAmount } = Units;

  const explains = (...content) => el("p", { class: "explains" }, content);
  const rowHeading = (...content) => el("th", { scope: "row" }, content);
  const heatCell = (value, kind, ...more) => el("td", { class: `n heat ${kind}`, style: `--heat:${value ?? 0}` }, percent(value), more);

  const tasksInUnit = ({ task }) => study.tasks.filter(({ kind }) => kind.unit === task.kind.unit);

  function overviewTable(scope) {
    const tasks = tasksInUnit(scope).map((task) => [task, configurations({ ...scope, task }).filter((row) => row.status === "ok")]);
    const cell = (family, rows) => {
      const best = least(rows.filter((row) => row.family === family && row.auc != null), (row) => -row.auc);
      return heatCell(best?.auc, "", best?.auc > 0 && [" ", small(pixels(best), best.held_out ? ", tuned" : isVariant(best) && el("span", { title: best.matcher.title }, ", a variant"))]);
    };
    const headings = tasks.map(([task]) => el("span", { class: "folds" }, task.title, task.rendered && small("rendered")));
    return [
      explains(`Each matcher's best AUC at ${threshold(scope)}, and the resolution that gives it. What is known not to run on this platform is left out`,
        tasks.length < study.tasks.length ? `, and so are tasks scored in ${scope.task.kind.unit === "px" ? "degrees" : "pixels"}.` : "."),
      table("Best AUC on each task", ["Matcher", ...headings], study.families.map((family) => (
        el("tr", null, rowHeading(dot(family), family.title), tasks.map(([, rows]) => cell(family, rows)))))),
    ];
  }

  function anglesTable(scope) {
    const all = configurations(scope);
    const { thresholds, symbol, error } = scope.task.kind;
    const atAngle = new Map(thresholds.map((angle) => [angle, new Map(configurations({ ...scope, angle }).map((row) => [row.key, row]))]));
    const columns = ["AUC", "Success"].flatMap((measure) => thresholds.map((angle) => [measure, angle]));
    const cells = (row) => (row.auc == null
      ? el("td", { colspan: columns.length, class: "wraps starts" }, stateTag(row.accuracy.status ?? "not_measured"), " ", small(row.accuracy.reason))
      : columns.map(([measure, angle]) => heatCell(atAngle.get(angle).get(row.key)[measure.toLowerCase()], angle === thresholds[0] ? "starts" : "")));
    return [
      explains(`Success is the percentage of pairs whose ${error} is within the threshold. AUC also rewards how far within it they are.`),
      table("AUC and success", ["Configuration", ...columns.map(([measure, angle]) => `${measure} ${angle}${symbol}`)],
        all.toSorted(byAccuracy).map((row) => el("tr", null, rowHeading(markedName(row)), cells(row)))),
    ];
  }

  function platformsTable(scope, cost) {
    if (study.platforms.length < 2) return explains(`This study has one platform, ${scope.platform.name}. Merge in a study from another machine to compare them here.`);
    const { name, title, unit } = worded(COSTS[cost], scope);
    const columns = study.platforms.map((platform) => configurations({ ...scope, platform }));
    const scopes = columns.map((rows) => scopesOf(rows, cost));
    const cell = (row) => numberCell(row[cost] == null || cannotRun(row)
      ? stateTag(cannotRun(row) ? row.status : "not_measured")
      : [row.quick && [tag("Quick"), " "], row.disturbed && [tag("Disturbed", "warning"), " "], cellAmount(row[cost], unit)]);
    return [
      explains(`${title} for one pair${cost === "memory_gib" ? "" : `, in ${unit}`}.`),
      distinct(scopes.flat()).length > 1 && el("p", { class: "notice" }, `These ${name} figures cover different things, named under each platform. Compare them only where the scope agrees.`),
      table("Platforms side by side", ["Configuration", ...study.platforms.map((platform, index) => el("span", { class: "folds" }, platform.name, small(listed(scopes[index]))))],
        columns[0].map((row, index) => el("tr", null, rowHeading(rowName(row)), columns.map((rows) => cell(rows[index]))))),
    ];
  }

  return { anglesTable, explains, heatCell, overviewTable, platformsTable, rowHeading, tasksInUnit };
})();
