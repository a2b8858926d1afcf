// The words and marks for a study's tasks, matchers and figures.
"use strict";

const Labels = (() => {
  const { el, small } = Dom;
  const { listed, plural, sentence } = Format;
  const { distinct } = Lists;
  const { COSTS, cannotRun, configurations, study } = Study;

  const STATES = { oom: "Out of memory", unsupported: "Unsupported", failed: "Failed", not_measured: "Not measured" };
  const PALETTE_SIZE = 12;

  const colourClass = (matcher) => `colour-${matcher.colour % PALETTE_SIZE}`;
  const dot = (matcher) => el("span", { class: `dot ${colourClass(matcher)}` });
  const variant = (row) => `${row.resolution}\u00a0px${row.precision === "native" ? "" : `, ${row.precision}`}`;
  const fullName = (row) => `${row.matcher.title} at ${variant(row)}`;
  const rowName = (row) => [dot(row.matcher), row.matcher.title, " ", small(variant(row))];
  const taskName = (task) => task.title + (task.rendered ? " (rendered)" : "");
  const stateTag = (status) => el("span", { class: `state state-${status}` }, STATES[status]);
  const warningTag = (warnings, label = "Warning") => (warnings ? [" ", el("span", { class: "tag warning", title: warnings }, label)] : null);
  const markedName = (row) => [rowName(row), cannotRun(row) && [" ", stateTag(row.status)], warningTag(row.accuracy.warnings)];
  const nameWithState = (row) => fullName(row) + (cannotRun(row) ? ` (${STATES[row.status].toLowerCase()})` : "");
  const scopeName = (scope) => (scope === "gpu" ? "GPU memory" : scope === "host" ? "main memory" : scope);

  /** What these rows' figures of one cost cover. */
  function scopesOf(rows, cost) {
    return distinct(rows.filter((row) => row[cost] != null).map((row) => scopeName(row.resources[COSTS[cost].scope])));
  }

  /** Why none of these rows has a figure for one cost. */
  function whyUnmeasured(rows, cost) {
    const reasons = distinct(rows.map((row) => row.resources[COSTS[cost]?.reason]));
    if (reasons.length) return reasons.map(sentence).join(" ");
    return rows.some((row) => row.resources.status === "ok") ? "" : "This task has no resource measurements on this platform.";
  }

  /** A sentence on where accuracy was measured, if any of it comes from another platform. */
  function borrowedAccuracy(rows, platform) {
    const scored = rows.filter((row) => row.auc != null);
    const all = distinct(scored.map((row) => row.accuracy.platform));
    const others = all.filter((name) => name !== platform.name);
    if (!others.length) return "";
    return `${all.length > others.length ? "Some accuracy" : "Accuracy"} was measured on ${listed(others)}, with the same settings and weights.`;
  }

  /** A sentence on how much of this task the platform has measured, unless that is all of it. */
  function partialCoverage(scope) {
    const count = (task) => configurations({ ...scope, task }).filter((row) => row.resources.status && row.resources.status !== "not_measured").length;
    const [measured, all] = [count(scope.task), configurations(scope).length];
    if (measured === all) return "";
    if (measured) return `Costs on this platform cover ${measured} of this task's ${plural(all, "configuration")}.`;
    const elsewhere = study.tasks.filter(count).map((task) => `“${taskName(task)}”`);
    return `This platform has no costs for this task${elsewhere.length ? `, only for ${listed(elsewhere)}` : ""}.`;
  }

  function aboutTask(task) {
    return [
      task.description || `${plural(task.pairs, "pair")} of images`,
      task.poses_from && `Reference poses: ${task.poses_from}`,
      task.credit && `Credit: ${task.credit}`,
      task.pictures === "withheld" && study.why_withheld,
    ].filter(Boolean).map(sentence).join(" ");
  }

  return {
    STATES, aboutTask, borrowedAccuracy, colourClass, dot, fullName, markedName, nameWithState, partialCoverage, rowName,
    scopeName, scopesOf, stateTag, taskName, variant, warningTag, whyUnmeasured,
  };
})();
