// The words and marks for a study's tasks, matchers and figures.
"use strict";

const Labels = (() => {
  const { el, small, tag } = Dom;
  const { listed, percent, plural, sentence } = Format;
  const { distinct } = Lists;
  const { COSTS, cannotRun, isVariant, partsOf, study, viewOf } = Study;

  const STATES = { oom: "Out of memory", unsupported: "Unsupported", failed: "Failed", not_measured: "Not measured" };
  const SIZINGS = { longest: "", shortest: " on the shorter side", original: " at most" };
  const GAPS_NAMED = 3;
  const PALETTE_SIZE = 12;

  const colourClass = (matcher) => `colour-${matcher.colour % PALETTE_SIZE}`;
  const dot = (matcher) => el("span", { class: `dot ${colourClass(matcher)}` });
  const backendName = (backend) => study.backend_titles[backend] ?? backend ?? "torch";
  const estimatorName = (label) => study.estimator_titles[label];
  const threshold = ({ task, angle }) => angle + task.kind.symbol;
  const pixels = (row) => `${row.resolution}\u00a0px${SIZINGS[partsOf(row)[0].task.sizing]}`;
  const sizing = (row) => `${pixels(row)}${row.precision === "native" ? "" : `, ${row.precision}`}`;
  const withEstimator = (row) => (row.estimator === study.reference_estimator ? "" : ` with ${estimatorName(row.estimator)}`);
  const fullName = (row) => `${row.matcher.title} at ${sizing(row)}${withEstimator(row)}`;
  const shortName = (row) => (row.held_out ? `Tuned ${row.family.title} at ${sizing(row)}${withEstimator(row)}` : fullName(row));
  const settingsOf = ({ matcher, family }) => matcher.title.slice(family.title.length);
  const rowName = (row) => [
    dot(row.matcher), row.family.title, isVariant(row) && el("span", { class: "setting" }, settingsOf(row)), " ", small(sizing(row), withEstimator(row)),
  ];
  const taskName = (task) => task.title + (task.rendered ? " (rendered)" : "");
  const taskNames = (tasks) => (tasks.length > 1 ? listed(tasks.map((task) => `“${taskName(task)}”`)) : taskName(tasks[0]));
  const aucName = ({ tasks, rankBy }) => (tasks.length > 1 ? `${rankBy} AUC` : "AUC");
  const stateTag = (status) => el("span", { class: `state state-${status}` }, STATES[status]);
  const warningTag = (warnings, label = "Warning") => (warnings ? [" ", el("span", { class: "tag warning", title: warnings }, label)] : null);
  const tunedTag = ({ held_out }, withFigure) => held_out && [
    " ", el("span", { class: "tag tuned", title: `Tuned on these pairs. On those held out, its AUC is ${percent(held_out.auc)}.` },
      "Tuned", withFigure && `, ${percent(held_out.auc)} held out`)];
  const measurementTags = (row) => [row.quick && [" ", tag("Quick")], warningTag(row.warnings, row.disturbed ? "Disturbed" : "Warning")];
  const markedName = (row) => [rowName(row), tunedTag(row), cannotRun(row) && [" ", stateTag(row.status)], warningTag(row.accuracy.warnings)];
  const nameWithState = (row) => fullName(row) + (row.held_out ? " (tuned)" : "") + (cannotRun(row) ? ` (${STATES[row.status].toLowerCase()})` : "");
  const scopeName = (scope) => (scope === "gpu" ? "GPU memory" : scope === "host" ? "main memory" : scope);

  /** What these rows' figures of one cost cover. */
  function scopesOf(rows, cost) {
    return distinct(rows.filter((row) => row[cost] != null).map((row) => scopeName(row.resources[COSTS[cost].scope])));
  }

  /** Why none of these rows has a figure for one cost. */
  function whyUnmeasured(rows, cost) {
    const reasons = distinct(rows.flatMap(partsOf).map((row) => row.resources[COSTS[cost]?.reason]));
    if (reasons.length) return reasons.map(sentence).join(" ");
    return rows.some((row) => row.resources.status === "ok") ? "" : `${rows[0]?.parts ? "One of these tasks" : "This task"} has no resource measurements on this platform.`;
  }

  /** A sentence on where accuracy was measured, if any of it comes from another platform. */
  function borrowedAccuracy(rows, platform) {
    const all = new Set();
    for (const row of rows) if (row.auc != null) for (const part of partsOf(row)) all.add(part.accuracy.platform);
    const others = [...all].filter((name) => name !== platform.name);
    if (!others.length) return "";
    return `${all.size > others.length ? "Some accuracy" : "Accuracy"} was measured on ${listed(others)}, with the same settings and weights.`;
  }

  /** A sentence on how much of each chosen task the platform has measured, unless that is all of it. */
  function partialCoverage({ tasks, platform }) {
    const elsewhere = study.tasks.filter((task) => viewOf({ task, platform }).timed).map((task) => `“${taskName(task)}”`);
    return tasks.flatMap((task) => {
      const { timed, configurations } = viewOf({ task, platform });
      const name = tasks.length > 1 ? `“${taskName(task)}”` : "this task";
      if (timed === configurations) return [];
      if (timed) return `Costs on this platform cover ${timed} of ${name}'s ${plural(configurations, "configuration")}.`;
      return `This platform has no costs for ${name}${elsewhere.length && tasks.length === 1 ? `, only for ${listed(elsewhere)}` : ""}.`;
    }).join(" ");
  }

  /** A sentence for each task that lacks what other tasks have. */
  function gaps({ tasks }) {
    return tasks.filter(({ lacks }) => lacks.length).map((task) => {
      const more = task.lacks.length - GAPS_NAMED;
      const names = more > 1 ? [...task.lacks.slice(0, GAPS_NAMED), `${more} more`] : task.lacks;
      return `Measured on other tasks, but not on ${tasks.length > 1 ? `“${taskName(task)}”` : "this one"}: ${names.join("; ")}.`;
    }).join(" ");
  }

  function aboutTask(task) {
    return [
      task.description || `${plural(task.pairs, "pair")} of images`,
      task.poses_from && `Reference${task.kind.name === "pose" ? " poses" : ""}: ${task.poses_from}`,
      task.credit && `Credit: ${task.credit}`,
      task.pictures === "withheld" && study.why_withheld,
    ].filter(Boolean).map(sentence).join(" ");
  }

  return {
    STATES, aboutTask, aucName, backendName, borrowedAccuracy, colourClass, dot, estimatorName, fullName, gaps, markedName,
    measurementTags, nameWithState, partialCoverage, pixels, rowName, scopeName, scopesOf, settingsOf, shortName, sizing,
    stateTag, taskName, taskNames, threshold, tunedTag, whyUnmeasured, withEstimator,
  };
})();
