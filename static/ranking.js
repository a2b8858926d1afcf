// The table of configurations that fit, and the lists of those left out.
"use strict";

const Ranking = (() => {
  const { showDetails } = Details;
  const { $, $$, el, fill, small, tag } = Dom;
  const { listed, percent, plural } = Format;
  const { STATES, borrowedAccuracy, colourClass, dot, fullName, rowName, scopesOf, stateTag, warningTag } = Labels;
  const { LIMITS } = Limits;
  const { downloadRows } = RankingCsv;
  const { state, update } = State;
  const { amount, cellAmount } = Units;

  const LISTED_AT_ONCE = 4;
  const SORT_KEYS = ["auc", "name", "success", "estimator_ms", ...Object.values(LIMITS).map(({ cost }) => cost)];
  let built = {}; // the table's heading and rows, kept while only limits and filters change

  /** The columns of figures for which this view has anything to show. */
  function costColumns(choice) {
    const scopes = (cost) => scopesOf(choice.all, cost);
    return [
      { key: "runtime_ms", title: "Runtime", unit: "ms" },
      { key: "estimator_ms", title: "+ Pose", unit: "ms", kind: "n minor" },
      { key: "memory_gib", title: "Memory", unit: "GiB", note: "peak", mixed: scopes("memory_gib").length > 1 },
      { key: "total_memory_gib", title: "Total", unit: "GiB", note: "peak" },
      { key: "energy_j", title: "Energy", unit: "J", ...(choice.watts && { note: "J, estimate", prefix: "≈ " }) },
    ].filter(({ key }) => choice.all.some((row) => choice.value(row, key) != null));
  }

  function headings({ scope }, columns) {
    const heading = (key, title, note, kind) => {
      const button = el("button", { type: "button", onclick: () => sortBy(key) }, el("span", null, title), small(note));
      return el("th", { scope: "col", class: kind, "data-sort": key }, button);
    };
    return el("tr", null,
      heading("name", "Configuration", "open one for details"),
      heading("auc", "AUC", `at ${scope.angle}°`, "score"),
      heading("success", "Success", "%", "n minor"),
      columns.map(({ key, title, unit, note = unit, kind = "n" }) => heading(key, title, note, kind)),
    );
  }

  function tableRow(choice, columns, row) {
    const gauge = row.auc == null ? small("–") : el("span", { class: "gauge", title: `95% interval ${percent(row.low)} to ${percent(row.high)}` },
      el("b", null, percent(row.auc)),
      el("i", { class: colourClass(row.matcher), style: `--auc:${row.auc}%;--low:${row.low}%;--high:${row.high}%` }),
      el("span", { class: "unseen" }, `, from ${percent(row.low)} to ${percent(row.high)}`));
    const cell = ({ key, unit, kind = "n", prefix = "", mixed }) => {
      const value = choice.value(row, key);
      if (value == null) return el("td", { class: `${kind} quiet`, title: STATES.not_measured }, "–");
      return el("td", { class: kind }, mixed && row.resources.memory_scope === "host" && small("main "), prefix + cellAmount(value, unit));
    };
    const attributes = {
      "data-matcher": row.matcher.name, "data-resolution": row.resolution, "data-precision": row.precision,
      onclick: () => showDetails(row, choice.scope),
    };
    return el("tr", attributes,
      el("th", { scope: "row" },
        el("button", { type: "button", class: "link" }, rowName(row)), " ",
        el("span", { class: "standing" }),
        columns.length > 0 && row.resources.status !== "ok" && [" ", el("span", { class: "state state-not_measured" }, "Cost not measured")],
        row.quick && [" ", tag("Quick")],
        warningTag(row.warnings, row.resources.disturbed ? "Disturbed" : "Warning")),
      el("td", null, gauge),
      el("td", { class: "n minor" }, row.success == null ? "–" : Math.round(row.success)),
      columns.map(cell),
    );
  }

  /** A column that this view lacks counts as none. */
  function sorting() {
    const key = $$("[data-sort]").map((th) => th.dataset.sort).find((name) => name === state.get("sort")) ?? "auc";
    const reversed = !["0", "false", null].includes(state.get("reverse"));
    return { key, reversed, descending: ["auc", "success"].includes(key) !== reversed };
  }

  function sortBy(key) {
    const order = sorting();
    update({ sort: key === "auc" ? null : key, reverse: order.key === key && !order.reversed ? 1 : null });
  }

  /** Rows without the figure come last either way. */
  function sorted(choice, { key, descending }) {
    const sign = descending ? -1 : 1;
    const value = (row) => (key === "name" ? choice.all.indexOf(row) : choice.value(row, key));
    return choice.fitting.toSorted((a, b) => (value(a) == null) - (value(b) == null) || sign * (value(a) - value(b)));
  }

  function drawTable(choice) {
    if (built.all !== choice.all || built.watts !== choice.watts) {
      const columns = costColumns(choice);
      fill($("#fitting thead"), headings(choice, columns));
      built = { all: choice.all, watts: choice.watts, rows: new Map(choice.all.map((row) => [row, tableRow(choice, columns, row)])) };
    }
    const order = sorting();
    const rows = sorted(choice, order);
    for (const th of $$("[data-sort]")) th.ariaSort = th.dataset.sort !== order.key ? null : order.descending ? "descending" : "ascending";
    for (const row of rows) {
      const tr = built.rows.get(row);
      const standing = choice.best.includes(row) ? "Best" : choice.contenders.includes(row) ? "Not ruled out" : "";
      tr.toggleAttribute("data-best", standing === "Best");
      if ($(".standing", tr).textContent !== standing) fill($(".standing", tr), standing && tag(standing, standing === "Best" ? "best" : "contender"));
    }
    arrange($("#fitting tbody"), rows.map((row) => built.rows.get(row)));
    $("#fitting").hidden = $("#download").hidden = $(".glossary").hidden = !rows.length;
    $("#download").onclick = () => downloadRows(choice, rows);
    $("#count").textContent = `${rows.length} of ${plural(choice.all.length, "configuration")} fit${rows.length === 1 ? "s" : ""}`;
  }

  /** Moves only the rows that must move, so that the browser need not lay the others out again. */
  function arrange(body, rows) {
    const staying = new Set(rows);
    for (const tr of [...body.children]) if (!staying.has(tr)) tr.remove();
    let next = body.firstElementChild;
    for (const tr of rows) {
      if (tr === next) next = tr.nextElementSibling;
      else body.insertBefore(tr, next);
    }
  }

  /** `rows` are pairs of a row and the reason why it is left out. A long list is built when it is opened. */
  function leftOutGroup(label, rows) {
    const list = () => el("ul", null, rows.map(([row, reason]) => el("li", null, dot(row.matcher), fullName(row), " ", small(reason))));
    return rows.length > 0 && el("details", { open: rows.length <= LISTED_AT_ONCE, ontoggle: ({ target }) => $("ul", target) ?? target.append(list()) },
      el("summary", null, label, ` ${plural(rows.length, "configuration")} left out`),
      rows.length <= LISTED_AT_ONCE && list());
  }

  function leftOut(choice) {
    const lacking = (row) => `No figure for ${listed(choice.missed(row).map(({ name }) => name))}, on which you set a limit.`;
    const doubtful = (row) => `${listed(choice.missed(row).map(({ cost, unit }) => amount(choice.value(row, cost), unit)))}. ${row.resources.warnings}`;
    return [
      leftOutGroup(tag("Disturbed", "warning"), choice.disturbed.map((row) => [row, doubtful(row)])),
      Object.keys(STATES).map((status) => leftOutGroup(stateTag(status), [
        ...choice.wanted.filter((row) => row.status === status).map((row) => [row, row.reason]),
        ...(status === "not_measured" ? choice.unproven.map((row) => [row, lacking(row)]) : []),
      ])),
      el("p", { class: "hint" }, borrowedAccuracy(choice.fitting, choice.scope.platform)),
    ];
  }

  return { SORT_KEYS, drawTable, leftOut };
})();
