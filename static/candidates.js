// The rows among which the selection tool chooses. Several tasks are combined by the rules of study/selection.py.
"use strict";

const Candidates = (() => {
  const { taskName } = Labels;
  const { distinct, grouped } = Lists;
  const { byAccuracy, cannotRun, configurations } = Study;

  const COSTS = ["runtime_ms", "pose_ms", "total_ms", "memory_gib", "total_memory_gib", "energy_j"];
  let last = {};

  /** A compensated sum, so that the order of the tasks does not decide a tie. */
  function mean(...values) {
    let [sum, lost] = [0, 0];
    for (const value of values) {
      const next = sum + value;
      lost += sum >= value ? sum - next + value : value - next + sum;
      sum = next;
    }
    return (sum + lost) / values.length;
  }

  /** One configuration over all `tasks`. It counts only if it runs on each, and its costs are the highest among them. */
  function combined(parts, { tasks, rankBy }) {
    const over = (figure, combine) => {
      const values = parts.map((part) => part[figure]);
      return parts.length < tasks.length || values.includes(null) ? null : combine(...values);
    };
    const absent = tasks.find((task) => !parts.some((part) => part.task === task));
    const fault = parts.find(cannotRun) ?? parts.find((part) => part.status !== "ok") ?? (absent && { task: absent, status: "not_measured" });
    const { id, key, matcher, family, resolution, precision, estimator, reference, resources } = parts[0];
    const rank = rankBy === "mean" ? mean : Math.min;
    const timed = !absent && parts.every((part) => part.resources.status === "ok");
    return {
      id, key, matcher, family, resolution, precision, estimator, reference, parts,
      status: fault?.status ?? "ok",
      reason: fault ? `On ${taskName(fault.task)}. ${fault.reason ?? ""}` : "",
      accuracy: { warnings: distinct(parts.map((part) => part.accuracy.warnings)).join(" ") },
      resources: { ...resources, status: timed ? "ok" : "not_measured" },
      warnings: distinct(parts.map((part) => part.warnings)).join(" "),
      quick: parts.some((part) => part.quick),
      disturbed: parts.some((part) => part.disturbed),
      auc: over("auc", rank),
      // A task on which it was not tuned has no pairs that flatter it.
      held_out: !absent && parts.some((part) => part.held_out) && parts.every((part) => part.auc != null)
        ? { auc: rank(...parts.map((part) => (part.held_out ?? part).auc)) }
        : null,
      ...Object.fromEntries(COSTS.map((cost) => [cost, over(cost, Math.max)])),
      get frame_ms() { return over("frame_ms", Math.max); },
      get p95_ms() { return over("p95_ms", Math.max); },
    };
  }

  function overTasks(scope) {
    if (scope.tasks.length === 1) return configurations(scope);
    const rows = scope.tasks.flatMap((task) => configurations({ ...scope, task }));
    return [...grouped(rows, (row) => row.key).values()].map((parts) => combined(parts, scope));
  }

  /** `all` by name, and `ranked` by accuracy. They stay the same arrays while only limits and filters change. */
  function candidates(scope) {
    const { tasks, platform, estimator, angle, reference, rankBy } = scope;
    const key = JSON.stringify([tasks.map(({ name }) => name), platform.name, estimator, angle, reference, rankBy]);
    if (last.key !== key) {
      const all = overTasks(scope).filter((row) => row.reference || !reference);
      last = { key, all, ranked: all.toSorted(byAccuracy) };
    }
    return last;
  }

  return { candidates };
})();
