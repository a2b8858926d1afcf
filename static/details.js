// The dialog that shows one configuration in full, with its command.
"use strict";

const Details = (() => {
  const { commands, prerequisites } = Commands;
  const { $, el, fill, small } = Dom;
  const { listed, percent, plural, whole } = Format;
  const { dot, fullName, scopeName, taskName } = Labels;
  const { pageLink } = State;
  const { COSTS } = Study;
  const { amount } = Units;

  function detailFacts(row, { angle }) {
    const { accuracy, resources, matcher } = row;
    const seen = resources.device ? resources : accuracy;
    const cost = (key) => {
      const { unit, scope, reason } = COSTS[key];
      if (row[key] != null) return [amount(row[key], unit), " ", small(scopeName(resources[scope]) ?? (row.quick ? "quick measurement" : ""))];
      return ["Not measured ", small(resources[reason] || resources.reason)];
    };
    const optional = (value, unit) => value != null && amount(value, unit);
    return {
      [`AUC at ${angle}°`]: row.auc == null
        ? ["Not measured ", small(accuracy.reason)]
        : [percent(row.auc), " ", small(`95% interval ${percent(row.low)} to ${percent(row.high)}, over ${plural(accuracy.pairs, "pair")}`)],
      Success: row.auc != null && `${percent(row.success)}% of pairs within ${angle}°`,
      "Accuracy from": row.auc != null && accuracy.platform,
      "Matches a pair": row.auc != null && [whole(accuracy.median_matches), " ", small("median")],
      Runtime: cost("runtime_ms"),
      "Spread of timings": optional(resources.runtime_spread_ms, "ms"),
      "Pose estimator": optional(row.estimator_ms, "ms"),
      Memory: cost("memory_gib"),
      "Main memory": resources.memory_scope !== "host" && optional(resources.host_memory_gib, "GiB"),
      "PyTorch's peak": optional(resources.torch_memory_gib, "GiB"),
      "Total memory": optional(row.total_memory_gib, "GiB"),
      Energy: cost("energy_j"),
      Warnings: row.warnings,
      "Ran on": seen.device && seen.device.toUpperCase() + (resources.threads ? `, ${plural(resources.threads, "thread")}` : ""),
      Precision: [row.precision, " ", seen.dtypes && small(seen.dtypes === "declared" ? "as declared, not audited" : `audited: ran in ${listed(seen.dtypes.split(" "))}`)],
      "In half precision": seen.half_share > 0 && `About ${Math.round(100 * seen.half_share)}% of the arithmetic`,
      "Network saw": seen.network_size && `${seen.network_size.replace("x", " × ")} px`,
      Licence: matcher.licence || "Not stated",
    };
  }

  function matchesLink(row, scope) {
    return row.auc != null && scope.task.pictures === "shown" && el("a", { href: pageLink("examples", scope, { show: row.id }) }, "See its matches");
  }

  function showDetails(row, scope) {
    const dialog = $("#details");
    const text = el("pre", null, commands(row, scope));
    const copy = async ({ target }) => {
      getSelection().selectAllChildren(text); // a page on plain HTTP has no clipboard
      target.textContent = await navigator.clipboard?.writeText(text.textContent).then(() => "Copied", () => null) ?? "Selected: now copy it";
    };
    const facts = Object.entries(detailFacts(row, scope)).filter(([, value]) => value);
    fill(dialog, el("div", null,
      el("div", { class: "bar" },
        el("h2", { id: "details-title" }, dot(row.matcher), fullName(row)),
        el("button", { type: "button", onclick: () => dialog.close() }, "Close")),
      el("p", { class: "subject" }, `${taskName(scope.task)}, on ${scope.platform.name}`),
      el("dl", { class: "facts" }, facts.map(([label, value]) => [el("dt", null, label), el("dd", null, value)])),
      el("h3", null, "To measure it yourself, you need"),
      el("ul", { class: "needs" }, prerequisites(row, scope)),
      text,
      el("div", { class: "buttons" },
        el("button", { type: "button", onclick: copy }, "Copy command"),
        matchesLink(row, scope)),
    ));
    dialog.onclick = ({ target }) => target === dialog && dialog.close();
    dialog.showModal();
  }

  return { matchesLink, showDetails };
})();
