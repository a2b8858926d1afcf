// What each back end and precision gains and loses against torch in FP32.
"use strict";

const BackendTable = (() => {
  const { beats, interval } = Comparisons;
  const { el, numberCell, small, table, tag } = Dom;
  const { percent, plural, signed } = Format;
  const { backendName, borrowedAccuracy, dot, measurementTags, stateTag, threshold, tunedTag, withEstimator } = Labels;
  const { ascending, distinct, grouped, least } = Lists;
  const { explains } = ResultTables;
  const { COSTS, cannotRun, precisionRank, worded } = Study;
  const { amount } = Units;

  const USUAL_RESOLUTION = 512;

  /** Each row of torch in FP32, with the rows that differ from it only in back end or precision and were tried on this platform. */
  function backendGroups(all, { platform }) {
    const tried = (row) => row.resources.status || row.accuracy.platform === platform.name;
    const inOrder = (a, b) => (a.matcher.backend ?? "").localeCompare(b.matcher.backend ?? "") || precisionRank(a) - precisionRank(b);
    return [...grouped(all, (row) => `${row.matcher.in_torch ?? row.matcher.name}/${row.resolution}/${row.estimator}`).values()].flatMap((rows) => {
      const base = rows.find((row) => !row.matcher.backend && row.precision === "fp32");
      const others = rows.filter((row) => row !== base && tried(row)).sort(inOrder);
      return base && others.length ? { base, others } : [];
    });
  }

  /** The resolutions that have something to compare, and the one to show first. */
  function backendResolutions(all, scope) {
    const resolutions = distinct(backendGroups(all, scope).map(({ base }) => base.resolution)).sort(ascending);
    return [resolutions, least(resolutions, (resolution) => Math.abs(Math.log(resolution / USUAL_RESOLUTION)))];
  }

  /** Figures of unlike scope, or from unlike protocols, make no ratio. */
  function change(row, base, cost) {
    const { scope, unit } = COSTS[cost];
    if (row === base || !row[cost] || !base[cost] || cannotRun(base)) return null;
    if (row.quick !== base.quick || row.resources[scope] !== base.resources[scope]) return small("not comparable");
    const ratio = row[cost] / base[cost];
    const times = Math.max(ratio, 1 / ratio).toFixed(1);
    const words = unit !== "ms" ? `${signed(100 * (ratio - 1), 0)}%` : times === "1.0" ? "as fast" : `${times}× ${ratio < 1 ? "as fast" : "as slow"}`;
    return el("small", { class: ratio < 0.95 ? "gain" : ratio > 1.05 ? "loss" : null }, words);
  }

  function aucCell(row, base) {
    if (row === base || row.auc == null || base.auc == null) return numberCell(percent(row.auc));
    const verdict = beats(row, base) ? tag("Better", "contender") : beats(base, row) && tag("Worse", "warning");
    const [low, high] = interval(row, base).map((end) => signed(end, 1));
    return numberCell(verdict, " ", percent(row.auc), small(`${signed(row.auc - base.auc, 1)} (${low} to ${high})`));
  }

  function line(row, base, costs, { platform }) {
    const { backend, builtin } = row.matcher;
    const how = backend || builtin ? `${backendName(backend)}, ${row.precision}` : row.precision; // a user's matcher need not use torch
    const onCpu = row.resources.device === "cpu" && platform.device !== "cpu";
    return el("tr", { class: row === base ? "baseline" : "nested", "data-row": row.id },
      el("th", { scope: "row" }, row === base ? [dot(row.matcher), row.matcher.title, " ", small(how, withEstimator(row))] : how, onCpu && [" ", tag("On the CPU")], tunedTag(row), measurementTags(row)),
      aucCell(row, base),
      cannotRun(row)
        ? el("td", { colspan: Math.max(1, costs.length), class: "wraps starts" }, stateTag(row.status), " ", small(row.reason))
        : costs.map((cost) => numberCell(amount(row[cost], COSTS[cost].unit), change(row, base, cost))));
  }

  /** `all` are the rows of the resolution that is shown. */
  function backendTable(all, scope) {
    const groups = backendGroups(all, scope);
    if (!groups.length) return explains("No matcher was measured on this task and platform both by torch in FP32 and in another back end or precision.");
    const rows = groups.flatMap(({ base, others }) => [base, ...others]);
    const alone = all.filter((row) => row.matcher.backend && row.resources.status && !rows.includes(row));
    const costs = ["runtime_ms", "total_ms", "memory_gib", "energy_j"].filter((cost) => rows.some((row) => row[cost] != null));
    return [
      explains("Each against torch in FP32, with the same settings and resolution. Below each AUC is the paired difference with its 95% interval. It may be noise, unless it is marked as better or worse."),
      table("Back ends and precisions", ["Configuration", `AUC at ${threshold(scope)}`, ...costs.map((cost) => worded(COSTS[cost], scope).title)],
        groups.flatMap(({ base, others }) => [base, ...others].map((row) => line(row, base, costs, scope)))),
      el("p", { class: "hint" }, borrowedAccuracy(rows, scope.platform),
        alone.length > 0 && ` Left out, as torch was not measured with the same settings: ${plural(alone.length, "configuration")} in other back ends.`),
    ];
  }

  return { backendResolutions, backendTable };
})();
