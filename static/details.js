// The dialog that shows one configuration in full, with its command.
"use strict";

const Details = (() => {
  const { $, el, fill, small } = Dom;
  const { WHOLE, amount, listed, percent, plural } = Format;
  const { dot, fullName, scopeName } = Labels;
  const { pageLink } = State;
  const { COSTS } = Study;

  const shellWord = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

  function command(row, { task, platform, estimator }) {
    const [name, threshold] = estimator.replace(/px$/, "").split("@");
    const options = {
      tasks: task.name,
      matchers: row.matcher.spec,
      resolutions: row.resolution,
      precisions: row.precision !== "native" && row.precision,
      estimator: name !== "opencv" && name,
      threshold,
      device: platform.device,
    };
    const words = Object.entries(options).filter(([, value]) => value).map(([key, value]) => `--${key} ${shellWord(String(value))}`);
    return ["matchbench run STUDY", ...words, ...(row.quick ? ["--quick"] : [])].join(" ");
  }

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
      "Matches a pair": row.auc != null && [WHOLE.format(accuracy.median_matches), " ", small("median")],
      Runtime: cost("runtime_ms"),
      "Spread of timings": optional(resources.runtime_spread_ms, "ms"),
      "Pose estimator": optional(row.estimator_ms, "ms"),
      Memory: cost("memory_gib"),
      "Main memory": resources.memory_scope !== "host" && optional(resources.host_memory_gib, "GiB"),
      "PyTorch's peak": optional(resources.torch_memory_gib, "GiB"),
      "Total memory": optional(row.total_memory_gib, "GiB"),
      Energy: cost("energy_j"),
      Warnings: resources.warnings,
      "Ran on": seen.device && seen.device.toUpperCase() + (resources.threads ? `, ${plural(resources.threads, "thread")}` : ""),
      Precision: [row.precision, " ", seen.dtypes && small(seen.dtypes === "declared" ? "as declared, not audited" : `audited: ran in ${listed(seen.dtypes.split(" "))}`)],
      "In half precision": seen.half_share > 0 && `About ${Math.round(100 * seen.half_share)}% of the arithmetic`,
      "Network saw": seen.network_size && `${seen.network_size.replace("x", " × ")} px`,
      Licence: matcher.licence || "Not stated",
    };
  }

  function showDetails(row, scope) {
    const dialog = $("#details");
    const text = el("pre", null, command(row, scope));
    const copy = async ({ target }) => {
      getSelection().selectAllChildren(text); // a page on plain HTTP has no clipboard
      target.textContent = await navigator.clipboard?.writeText(text.textContent).then(() => "Copied", () => null) ?? "Selected: now copy it";
    };
    const facts = Object.entries(detailFacts(row, scope)).filter(([, value]) => value);
    fill(dialog, el("div", null,
      el("div", { class: "bar" },
        el("h2", { id: "details-title" }, dot(row.matcher), fullName(row)),
        el("button", { type: "button", onclick: () => dialog.close() }, "Close")),
      el("dl", { class: "facts" }, facts.map(([label, value]) => [el("dt", null, label), el("dd", null, value)])),
      el("h3", null, "Measure it yourself ", small("with your study's folder for STUDY")),
      text,
      el("div", { class: "buttons" },
        el("button", { type: "button", onclick: copy }, "Copy command"),
        row.auc != null && el("a", { href: pageLink("examples", scope, { show: row.id }) }, "See its matches")),
    ));
    dialog.onclick = ({ target }) => target === dialog && dialog.close();
    dialog.showModal();
  }

  return { showDetails };
})();
