// Saves the rows that fit as a CSV file.
"use strict";

const RankingCsv = (() => {
  const { saveAs } = Dom;
  const { distinct } = Lists;
  const { ready } = Loader;
  const { moreFile, partsOf } = Study;

  function csvField(value) {
    const text = typeof value === "string" ? value.replace(/^(\s*[=+\-@])/, "'$1") : String(value ?? "");
    return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  }

  function downloadRows(choice, rows) {
    const { tasks, platform, angle, rankBy } = choice.scope;
    if (!ready(tasks.map((task) => moreFile({ task, platform })), () => downloadRows(choice, rows))) return;
    const records = rows.map((row) => ({
      task: tasks.map(({ name }) => name).join(), platform: platform.name,
      matcher: row.matcher.name, resolution: row.resolution, precision: row.precision, estimator: row.estimator,
      family: row.family.name, reference: row.reference,
      accuracy_platform: row.auc == null ? null : distinct(partsOf(row).map((part) => part.accuracy.platform)).join("; "),
      ...(row.parts && { rank_by: rankBy }),
      [`auc_${angle}`]: row.auc, auc_low: row.low, auc_high: row.high, [`success_${angle}`]: row.success,
      unit: tasks[0].kind.unit, tuned: Boolean(row.held_out), held_out_auc: row.held_out?.auc,
      best: choice.best.has(row), not_ruled_out: choice.compared ? choice.contenders.has(row) : null,
      runtime_ms: row.runtime_ms, pose_ms: row.pose_ms, total_ms: row.total_ms, frame_ms: row.frame_ms, p95_ms: row.p95_ms,
      memory_gib: row.memory_gib, memory_scope: row.resources.memory_scope, total_memory_gib: row.total_memory_gib,
      energy_j: row.energy_j, energy_scope: row.resources.energy_scope,
      ...(choice.watts && { assumed_watts: choice.watts, estimated_energy_j: choice.value(row, "energy_j") }),
      protocol: row.quick ? "quick" : row.resources.protocol, warnings: row.warnings, disturbed: row.disturbed,
    }));
    const lines = [Object.keys(records[0]), ...records.map(Object.values)].map((fields) => `${fields.map(csvField).join(",")}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    saveAs("selection.csv", href);
    setTimeout(() => URL.revokeObjectURL(href));
  }

  return { downloadRows };
})();
