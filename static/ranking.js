// The table of configurations that fit, and the lists of those left out.
"use strict";

const Ranking = (() => {
  const { showDetails } = Details;
  const { $, $$, el, fill, small, tag } = Dom;
  const { listed, percent, plural } = Format;
  const { STATES, borrowedAccuracy, colourClass, dot, fullName, measurementTags, rowName, scopesOf, stateTag, threshold, tunedTag } = Labels;
  const { LIMITS } = Limits;
  const { grouped } = Lists;
  const { downloadRows } = RankingCsv;
  const { isOn, state, update } = State;
  const { goalOf, isVariant } = Study;
  const { amount, cellAmount } = Units;

  const LISTED_AT_ONCE = 4;
  const SORT_KEYS = ["auc", "name", "success", "pose_ms", "estimator_ms", ...Object.values(LIMITS).map(({ cost }) => cost)];
  let built = {}; // the table's heading and rows, kept while only limits and filters change

  /** The columns of figures for which this view has anything to show. */
  function costColumns(choice) {
    const scopes = (cost) => scopesOf(choice.all, cost);
    return [
      ...choice.times.map(({ cost, heading }) => ({ key: cost, title: heading, unit: "ms" })),
      choice.times.some(({ cost }) => cost === "runtime_ms")
        ? { key: "pose_ms", title: goalOf(choice.scope) === "pose" ? "+ Pose" : "+ Estimator", unit: "ms", kind: "n minor" }
        : { key: "runtime_ms", title: "Matching", unit: "ms", kind: "n minor" },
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
      heading("auc", "AUC", `${scope.tasks.length > 1 ? `${scope.rankBy}, ` : ""}at ${threshold(scope)}`, "score"),
      scope.tasks.length === 1 && heading("success", "Success", "%", "n minor"),
      columns.map(({ key, title, unit, note = unit, kind = "n" }) => heading(key, title, note, kind)),
    );
  }

  /** A row over several tasks has no interval. */
  function gauge({ auc, low, high, matcher, parts }) {
    if (auc == null) return small("–");
    const title = parts ? parts.map((part) => `${part.task.title}: ${percent(part.auc)}`).join("\n") : `95% interval ${percent(low)} to ${percent(high)}`;
    const style = `--auc:${auc}%;--low:${low ?? 0}%;--high:${high ?? 0}%`;
    return el("span", { class: `gauge ${colourClass(matcher)}`, title, style, role: "img", "aria-label": `${percent(auc)}, ${title}` }, el("b", null, percent(auc)));
  }

  function tableRow(choice, columns, row) {
    const cell = ({ key, unit, kind = "n", prefix = "", mixed }) => {
      const value = choice.value(row, key);
      if (value == null) return el("td", { class: `${kind} quiet`, title: STATES.not_measured }, "–");
      return el("td", { class: kind }, mixed && row.resources.memory_scope === "host" && small("main "), prefix + cellAmount(value, unit));
    };
    const attributes = {
      "data-matcher": row.matcher.name, "data-resolution": row.resolution, "data-precision": row.precision, "data-estimator": row.estimator,
      onclick: () => showDetails(row, choice.scope),
    };
    return el("tr", attributes,
      el("th", { scope: "row" },
        el("button", { type: "button", class: "link" }, rowName(row)), " ",
        el("span", { class: "standing" }),
        columns.length > 0 && row.resources.status !== "ok" && [" ", el("span", { class: "state state-not_measured" }, "Cost not measured")],
        tunedTag(row, true),
        measurementTags(row),
        isVariant(row) && el("button", { type: "button", class: "link variants", onclick: (event) => toggleVariants(event, row.family) })),
      el("td", null, gauge(row)),
      !row.parts && el("td", { class: "n minor" }, row.success == null ? "–" : Math.round(row.success)),
      columns.map(cell),
    );
  }

  /** A column that this view lacks counts as none. */
  function sorting() {
    const asked = state.get("sort") === "estimator_ms" ? "pose_ms" : state.get("sort"); // its name in older links
    const key = $$("[data-sort]").map((th) => th.dataset.sort).find((name) => name === asked) ?? "auc";
    const reversed = isOn("reverse");
    return { key, reversed, descending: ["auc", "success"].includes(key) !== reversed };
  }

  function sortBy(key) {
    const order = sorting();
    update({ sort: key === "auc" ? null : key, reverse: order.key === key && !order.reversed ? 1 : null });
  }

  /** Rows without the figure come last either way. */
  function sorted(choice, { key, descending }) {
    if (key === "auc" && descending) return choice.fitting;
    const sign = descending ? -1 : 1;
    const places = key === "name" && new Map(choice.all.map((row, place) => [row, place]));
    const value = (row) => (places ? places.get(row) : choice.value(row, key));
    return choice.fitting.toSorted((a, b) => (value(a) == null) - (value(b) == null) || sign * (value(a) - value(b)));
  }

  function toggleVariants(event, { name }) {
    event.stopPropagation();
    const open = state.getAll("variants");
    update({ variants: open.includes(name) ? open.filter((other) => other !== name) : [...open, name] });
  }

  /**
   * The lines of the table, for `rows` in their order. Of a family's variants, its best and those that the answer names
   * stand in their places. The others are `folded` under its best, and follow it as `nested` lines on request.
   */
  function lines(choice, rows) {
    const named = new Set([...choice.best, ...choice.cheapest.map(({ row }) => row)]);
    const leaders = new Map();
    for (const row of choice.fitting) if (isVariant(row) && !leaders.has(row.family)) leaders.set(row.family, row);
    const leads = (row) => leaders.get(row.family) === row;
    const groups = grouped(rows, (row) => (!isVariant(row) || leads(row) || named.has(row) ? "standing" : row.family));
    return (groups.get("standing") ?? []).flatMap((row) => {
      const folded = (leads(row) && groups.get(row.family)) || [];
      const open = folded.length > 0 && state.getAll("variants").includes(row.family.name);
      return [{ row, folded: folded.length, open }, ...(open ? folded.map((other) => ({ row: other, nested: true })) : [])];
    });
  }

  function drawLine(choice, { row, folded = 0, open = false, nested = false }) {
    if (!built.rows.has(row)) built.rows.set(row, { tr: tableRow(choice, built.columns, row) });
    const line = built.rows.get(row);
    const standing = choice.best.has(row) ? "Best" : choice.contenders.has(row) ? "Not ruled out" : "";
    const look = [standing, folded, open, nested].join();
    if (line.look === look) return line.tr;
    line.look = look;
    line.tr.toggleAttribute("data-best", standing === "Best");
    line.tr.classList.toggle("nested", nested);
    fill($(".standing", line.tr), standing && tag(standing, standing === "Best" ? "best" : "contender"));
    const toggle = $(".variants", line.tr);
    const label = `${open ? "Hide" : "Show"} ${plural(folded, `more ${row.family.title} variant`)}`;
    if (toggle) Object.assign(toggle, { hidden: !folded, ariaExpanded: open, textContent: folded ? label : "" });
    return line.tr;
  }

  function drawTable(choice) {
    const shape = [choice.watts, ...choice.times.map(({ key }) => key)].join();
    if (built.all !== choice.all || built.shape !== shape) {
      built = { all: choice.all, shape, columns: costColumns(choice), rows: new Map() };
      fill($("#fitting thead"), headings(choice, built.columns));
      $("#fitting table").style.setProperty("--figures", $$("#fitting thead .n").length);
    }
    const order = sorting();
    const rows = sorted(choice, order);
    for (const th of $$("[data-sort]")) th.ariaSort = th.dataset.sort !== order.key ? null : order.descending ? "descending" : "ascending";
    arrange($("#fitting tbody"), lines(choice, rows).map((line) => drawLine(choice, line)));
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

  /** `reason(row)` says why a row is left out. A long list is built when it is opened. */
  function leftOutGroup(label, rows, reason) {
    const list = () => el("ul", null, rows.map((row) => el("li", null, dot(row.matcher), fullName(row), " ", small(reason(row)))));
    return rows.length > 0 && el("details", { open: rows.length <= LISTED_AT_ONCE, ontoggle: ({ target }) => $("ul", target) ?? target.append(list()) },
      el("summary", null, label, ` ${plural(rows.length, "configuration")} left out`),
      rows.length <= LISTED_AT_ONCE && list());
  }

  function leftOut(choice) {
    const lacking = (row) => `No figure for ${listed(choice.missed(row).map(({ name }) => name))}, on which you set a limit.`;
    const doubtful = (row) => `${listed(choice.missed(row).map(({ cost, unit }) => amount(choice.value(row, cost), unit)))}. ${row.warnings}`;
    const failed = choice.wanted.filter((row) => row.status !== "ok");
    return [
      leftOutGroup(tag("Disturbed", "warning"), choice.disturbed, doubtful),
      Object.keys(STATES).map((status) => leftOutGroup(
        stateTag(status),
        [...failed.filter((row) => row.status === status), ...(status === "not_measured" ? choice.unproven : [])],
        (row) => (row.status === "ok" ? lacking(row) : row.reason),
      )),
      el("p", { class: "hint" }, borrowedAccuracy(choice.fitting, choice.scope.platform)),
    ];
  }

  return { SORT_KEYS, drawTable, leftOut };
})();
