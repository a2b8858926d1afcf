// Saves the rows that fit as a CSV file.
"use strict";

const RankingCsv = (() => {
  const { saveAs } = Dom;

  function csvField(value) {
    const text = typeof value === "string" ? value.replace(/^(\s*[=+\-@])/, "'$1") : String(value ?? "");
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function downloadRows(choice, rows) {
    const { task, platform, estimator, angle } = choice.scope;
    const records = rows.map((row) => ({
      task: task.name, platform: platform.name, matcher: row.matcher.name, resolution: row.resolution, precision: row.precision, estimator,
      accuracy_platform: row.auc == null ? null : row.accuracy.platform,
      [`auc_${angle}`]: row.auc, auc_low: row.low, auc_high: row.high, [`success_${angle}`]: row.success,
      best: choice.best.includes(row), not_ruled_out: choice.contenders.includes(row),
      runtime_ms: row.runtime_ms, estimator_ms: row.estimator_ms,
      memory_gib: row.memory_gib, memory_scope: row.resources.memory_scope, total_memory_gib: row.total_memory_gib,
      energy_j: row.energy_j, energy_scope: row.resources.energy_scope,
      ...(choice.watts && { assumed_watts: choice.watts, estimated_energy_j: choice.value(row, "energy_j") }),
      protocol: row.resources.protocol, warnings: row.warnings, disturbed: row.resources.disturbed,
    }));
    const lines = [Object.keys(records[0]), ...records.map(Object.values)].map((fields) => `${fields.map(csvField).join(",")}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    saveAs("selection.csv", href);
    setTimeout(() => URL.revokeObjectURL(href));
  }

  return { downloadRows };
})();
