// The study's figures, joined as the build decided. A large study loads them one task and platform at a time.
"use strict";

const Study = (() => {
  const { distinct } = Lists;
  const { loaded } = Loader;

  const study = loaded.get("data/study.js");
  for (const task of study.tasks) task.kind = study.kinds[task.kind];
  const matchers = new Map(study.matchers.map((matcher) => [matcher.name, { ...matcher, variant: matcher.name !== matcher.family }]));
  const families = new Map(study.families.map((family) => [family.name, family]));
  const COSTS = {
    runtime_ms: { name: "runtime", title: "Runtime", unit: "ms", covers: "matching only" },
    total_ms: { name: "time to a {goal}", title: "Time to a {goal}", unit: "ms", covers: "matching and the estimator" },
    memory_gib: { name: "memory", title: "Memory", unit: "GiB", scope: "memory_scope", reason: "memory_reason" },
    energy_j: { name: "energy", title: "Energy", unit: "J", scope: "energy_scope", reason: "energy_reason" },
  };
  const PRECISIONS = ["fp32", "native", "mp", "fp16", "bf16", "int8"]; // the fullest first
  const joinedRows = new Map();

  const viewOf = ({ task, platform }) => study.views.find((view) => view.task === task.name && view.platform === platform.name);

  /** What must be loaded before `configurations(scope)`, and before a row's `frame_ms`, `p95_ms`, `scores` and `more`. */
  const mainFiles = (scope) => [viewOf(scope).main, viewOf(scope).angles[scope.angle]];
  const moreFile = (scope) => viewOf(scope).more;

  function record(columns, index) {
    const values = {};
    for (const name in columns) values[name] = columns[name][index];
    return values;
  }

  /** Every configuration of a task as one platform sees it, at one angle. Without an estimator, under each of them. */
  function configurations({ task, platform, estimator, angle }) {
    const key = JSON.stringify([task.name, platform.name, estimator ?? null, angle]);
    if (!joinedRows.has(key)) {
      const view = viewOf({ task, platform });
      joinedRows.set(key, estimator
        ? configurations({ task, platform, angle }).filter((row) => row.estimator === estimator)
        : loaded.get(view.main).rows.status.map((_, index) => new Row(task, view, angle, index)));
    }
    return joinedRows.get(key);
  }

  /** One configuration under one estimator. The getters read what is loaded only on demand. */
  class Row {
    constructor(task, view, angle, index) {
      const main = loaded.get(view.main);
      const [row, accuracy, resources] = [main.rows, main.accuracy, main.resources].map((columns) => record(columns, index));
      const id = [row.matcher, row.resolution, row.precision].join("/");
      const matcher = matchers.get(row.matcher);
      Object.assign(this, row, record(loaded.get(view.angles[angle]), index), {
        id, key: `${id}/${row.estimator}`, task, view, angle, index, matcher, accuracy, resources,
        family: families.get(matcher.family),
        comparison: study.comparisons[view.comparison],
        reason: [resources, accuracy].find((unit) => unit.status === row.status)?.reason ?? "",
        warnings: distinct([accuracy.warnings, resources.warnings, row.disturbed && !resources.disturbed ? "The estimator's timing was disturbed." : ""]).join(" "),
        quick: resources.status === "ok" && resources.protocol === "quick",
        total_ms: row.runtime_ms == null || row.pose_ms == null ? null : row.runtime_ms + row.pose_ms,
      });
    }

    get frame_ms() { return loaded.get(this.view.more).rows.frame_ms[this.index]; }
    get p95_ms() { return loaded.get(this.view.more).rows.p95_ms[this.index]; }
    get scores() { return loaded.get(this.view.more).rows.scores[this.index]; }
    get more() {
      const { accuracy, resources } = loaded.get(this.view.more);
      return { accuracy: record(accuracy, this.index), resources: record(resources, this.index) };
    }
  }

  const cannotRun = (row) => row.status !== "ok" && row.status !== "not_measured";
  const isVariant = (row) => row.matcher.variant;
  const precisionRank = ({ precision }) => (PRECISIONS.includes(precision) ? PRECISIONS.indexOf(precision) : PRECISIONS.length);

  /** The rows of single tasks that a row stands for. */
  const partsOf = (row) => row.parts ?? [row];

  /** The most accurate first, and of equals the fastest. What cannot run on the platform comes last. */
  function byAccuracy(a, b) {
    const sooner = (cost) => (a[cost] ?? Infinity) - (b[cost] ?? Infinity);
    return cannotRun(a) - cannotRun(b) || (b.auc ?? -1) - (a.auc ?? -1) || sooner("total_ms") || sooner("runtime_ms") || 0;
  }

  /** From a task's pair results, which have errors in thousandths, and -1 for a failed pair. */
  const errorOf = (column, pair) => (column[pair] < 0 ? Infinity : column[pair] / 1000);
  const pairError = ({ errors }, pair) => Math.max(...Object.values(errors).map((column) => errorOf(column, pair)));

  /** Whether thresholds and resolutions mean the same on two tasks. */
  const areAlike = (task, other) => task.kind.unit === other.kind.unit && task.sizing === other.sizing;

  /** What the estimator finds, in a word that holds for all tasks of one unit. */
  const goalOf = ({ task }) => (task.kind.unit === "deg" ? "pose" : "result");

  /** A cost or limit with its words filled in for the tasks in view. */
  function worded(terms, scope) {
    return Object.fromEntries(Object.entries(terms).map(([key, value]) => [key, value.replace?.("{goal}", goalOf(scope)) ?? value]));
  }

  return {
    COSTS, areAlike, byAccuracy, cannotRun, configurations, errorOf, families, goalOf, isVariant, mainFiles, moreFile, pairError,
    partsOf, precisionRank, study, viewOf, worded,
  };
})();
