// The dialog that shows one configuration in full, with its commands and code.
"use strict";

const Details = (() => {
  const { commands, deployment, prerequisites, program } = Commands;
  const { $, el, fill, small } = Dom;
  const { listed, percent, plural, whole } = Format;
  const { aucName, dot, estimatorName, fullName, scopeName, taskName, taskNames, threshold } = Labels;
  const { distinct } = Lists;
  const { ready } = Loader;
  const { pageLink } = State;
  const { COSTS, goalOf, moreFile, partsOf } = Study;
  const { amount } = Units;

  function aucFact(row) {
    if (row.auc == null) return ["Not measured ", small(row.accuracy.reason)];
    return [
      percent(row.auc), " ", small(`95% interval ${percent(row.low)} to ${percent(row.high)}, over ${plural(row.more.accuracy.pairs, "pair")}`),
      row.held_out && el("div", null, percent(row.held_out.auc), " ", small(`on the ${plural(row.held_out.pairs, "pair")} held out when it was tuned on this task`)),
    ];
  }

  function accuracyFacts(row, scope) {
    const angle = threshold(scope);
    const from = { "Accuracy from": row.auc != null && listed(distinct(partsOf(row).map((part) => part.accuracy.platform))) };
    if (row.parts) {
      const each = row.parts.map((part) => el("div", null, `${taskName(part.task)}: `, aucFact(part)));
      return { [`AUC at ${angle}`]: [row.auc != null && [percent(row.auc), " ", small(aucName(scope))], each], ...from };
    }
    return {
      [`AUC at ${angle}`]: aucFact(row),
      Success: row.auc != null && `${percent(row.success)}% of pairs within ${angle}`,
      ...from,
      "Matches a pair": row.auc != null && [whole(row.more.accuracy.median_matches), " ", small("median")],
    };
  }

  function costFacts(row, goal) {
    const { resources } = row;
    const cost = (key, note) => {
      const { unit = "ms", scope, reason } = COSTS[key] ?? {};
      if (row[key] != null) return [amount(row[key], unit), " ", small(scopeName(resources[scope]) ?? note)];
      return ["Not measured ", small(resources[reason] || resources.reason)];
    };
    return {
      [`Time to a ${goal}`]: cost("total_ms", row.quick && "quick measurement"),
      Matching: cost("runtime_ms"),
      [`${goal === "pose" ? "Pose" : "Estimate"} by ${estimatorName(row.estimator)}`]: cost("pose_ms"),
      "Per frame": cost("frame_ms", `to a ${goal}, with one image's features known`),
      "95th percentile": cost("p95_ms", `of the time to a ${goal}`),
      Memory: cost("memory_gib"),
      "Total memory": row.total_memory_gib != null && amount(row.total_memory_gib, "GiB"),
      Energy: cost("energy_j"),
    };
  }

  /** What was observed on one task. */
  function runFacts(row) {
    const { accuracy, resources } = row.more;
    const seen = resources.device ? resources : accuracy;
    const optional = (value, unit) => value != null && amount(value, unit);
    return {
      "Spread of timings": optional(resources.runtime_spread_ms, "ms"),
      "Main memory": row.resources.memory_scope !== "host" && optional(resources.host_memory_gib, "GiB"),
      "PyTorch's peak": optional(resources.torch_memory_gib, "GiB"),
      "Ran on": seen.device && seen.device.toUpperCase() + (resources.threads ? `, ${plural(resources.threads, "thread")}` : ""),
      Precision: [row.precision, " ", seen.dtypes && small(seen.dtypes === "declared" ? "as declared, not audited" : `audited: ran in ${listed(seen.dtypes.split(" "))}`)],
      "In half precision": seen.half_share > 0 && `About ${Math.round(100 * seen.half_share)}% of the arithmetic`,
      "Network saw": seen.network_size && `${seen.network_size.replace("x", " × ")} px`,
    };
  }

  function matchesLink(row, scope) {
    const { task } = partsOf(row).find((part) => part.auc != null && part.task.pictures === "shown") ?? {};
    return task && el("a", { href: pageLink("examples", { ...scope, task, estimator: row.estimator }, { show: row.id }) }, "See its matches");
  }

  /** A block of text, and a button that copies it. */
  function copyable(id, text, label, ...beside) {
    const block = el("pre", { id }, text.split(/(--\w+)/).map((part, index) => (index % 2 ? el("span", null, part) : part))); // no line break within an option
    const copy = async ({ target }) => {
      getSelection().selectAllChildren(block); // a page on plain HTTP has no clipboard
      target.textContent = await navigator.clipboard?.writeText(text).then(() => "Copied", () => null) ?? "Selected: now copy it";
    };
    return [block, el("div", { class: "buttons" }, el("button", { type: "button", onclick: copy }, label), beside)];
  }

  function deploySection(row, scope) {
    const { command, note } = deployment(row, scope) ?? {};
    return command && [
      el("h3", null, "To run it without torch or matchbench"),
      copyable("deploy", command, "Copy deploy command"),
      note && el("p", { class: "hint" }, note),
    ];
  }

  function showDetails(row, scope) {
    if (!ready(scope.tasks.map((task) => moreFile({ ...scope, task })), () => showDetails(row, scope))) return;
    const dialog = $("#details");
    const facts = Object.entries({
      ...accuracyFacts(row, scope), ...costFacts(row, goalOf(scope)), Warnings: row.warnings, ...(!row.parts && runFacts(row)),
      Licence: row.matcher.licence || "Not stated",
    }).filter(([, value]) => value);
    fill(dialog, el("div", null,
      el("div", { class: "bar" },
        el("h2", { id: "details-title" }, dot(row.matcher), fullName(row)),
        el("button", { type: "button", onclick: () => dialog.close() }, "Close")),
      el("p", { class: "subject" }, `${taskNames(scope.tasks)}, on ${scope.platform.name}`, row.parts && ". Each cost is the highest among these tasks."),
      el("dl", { class: "facts" }, facts.map(([label, value]) => [el("dt", null, label), el("dd", null, value)])),
      el("h3", null, "To measure it yourself, you need"),
      el("ul", { class: "needs" }, prerequisites(row, scope)),
      copyable("commands", commands(row, scope), "Copy command", matchesLink(row, scope)),
      el("h3", null, "To use it in your program"),
      copyable("program", program(row, scope), "Copy code"),
      deploySection(row, scope),
    ));
    dialog.onclick = ({ target }) => target === dialog && dialog.close();
    dialog.showModal();
  }

  return { matchesLink, showDetails };
})();
