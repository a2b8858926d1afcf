// The study's figures, joined as the build decided.
"use strict";

const Study = (() => {
  const { ascending, distinct } = Lists;
  const { load, loaded } = Loader;

  const study = loaded.get("data/study.js");
  const matchers = new Map(study.matchers.map((matcher) => [matcher.name, matcher]));
  const COSTS = {
    runtime_ms: { name: "runtime", title: "Runtime", unit: "ms" },
    memory_gib: { name: "memory", title: "Memory", unit: "GiB", scope: "memory_scope", reason: "memory_reason" },
    energy_j: { name: "energy", title: "Energy", unit: "J", scope: "energy_scope", reason: "energy_reason" },
  };
  const joinedRows = new Map();

  function record(columns, index) {
    return index == null ? {} : Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[index]]));
  }

  /** Every configuration of a task, as one platform sees it under one estimator and angle. */
  function configurations({ task, platform, estimator, angle }) {
    const key = JSON.stringify([task.name, platform.name, estimator, angle]);
    if (!joinedRows.has(key)) {
      const view = study.views.find((v) => v.task === task.name && v.platform === platform.name && v.estimator === estimator);
      const comparison = study.comparisons[view.comparison];
      joinedRows.set(key, view.rows.map((row) => configuration(row, comparison, estimator, angle)));
    }
    return joinedRows.get(key);
  }

  function configuration([matcherName, resolution, precision, scores, timing, status], comparison, estimator, angle) {
    const accuracy = record(study.accuracy, scores);
    const resources = record(study.resources, timing);
    const member = comparison.members.indexOf(scores);
    const measured = resources.status === "ok" ? resources : {};
    const cause = [resources, accuracy].find((unit) => unit.status === status);
    return {
      id: [matcherName, resolution, precision].join("/"),
      matcher: matchers.get(matcherName),
      resolution, precision, status, accuracy, resources, scores, comparison, member,
      reason: cause?.reason ?? "",
      warnings: distinct([accuracy.warnings, resources.warnings]).join(" "),
      auc: accuracy[`auc_${angle}`] ?? null,
      success: accuracy[`success_${angle}`] ?? null,
      low: comparison[angle]?.low[member],
      high: comparison[angle]?.high[member],
      runtime_ms: measured.runtime_ms ?? null,
      memory_gib: measured.memory_gib ?? null,
      total_memory_gib: measured.total_memory_gib ?? null,
      energy_j: measured.energy_j ?? null,
      estimator_ms: measured.estimator_ms?.[estimator] ?? null,
      quick: measured.protocol === "quick",
    };
  }

  /** Whether the build's bootstrap shows `other` to be worse than `row`. Both have an AUC. */
  function beats(row, other, angle) {
    const found = row.comparison[angle];
    const bit = row.member * row.comparison.members.length + other.member;
    found.bytes ??= atob(found.beats);
    return Boolean((found.bytes.charCodeAt(bit >> 3) >> (bit & 7)) & 1);
  }

  /** Half the width of the 95% interval of the paired difference in AUC. The build gives it for rows that are close. */
  async function margin(row, other, angle) {
    const { close, close_file: file } = row.comparison[angle];
    const { ranking, margins } = close ?? await load(file);
    const [above, below] = [row, other].map(({ member }) => ranking.indexOf(member)).sort(ascending);
    return margins[above][below - above - 1] / 10;
  }

  const cannotRun = (row) => row.status !== "ok" && row.status !== "not_measured";
  const measuredValues = (column) => distinct([...study.accuracy[column], ...study.resources[column]]);

  /** The most accurate first, and of equals the fastest. What cannot run on the platform comes last. */
  function byAccuracy(a, b) {
    return cannotRun(a) - cannotRun(b) || (b.auc ?? -1) - (a.auc ?? -1) || (a.runtime_ms ?? Infinity) - (b.runtime_ms ?? Infinity) || 0;
  }


  /** A pair's pose error from a task's pair results, in which a pair without a pose has null errors. */
  const poseError = (results, pair) => Math.max(results.rotation[pair] ?? Infinity, results.translation[pair] ?? Infinity);

  return { COSTS, beats, byAccuracy, cannotRun, configurations, margin, matchers, measuredValues, poseError, study };
})();
