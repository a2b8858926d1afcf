// The rules of selection: what fits, what is best, and what to relax. Nothing here touches the page.
"use strict";

const Choice = (() => {
  const { roundUp, toNumber } = Format;
  const { distinct, least } = Lists;
  const { COSTS, beats, byAccuracy, configurations } = Study;

  const LIMITS = {
    max_ms: { ...COSTS.runtime_ms, cost: "runtime_ms" },
    max_gib: { ...COSTS.memory_gib, cost: "memory_gib" },
    max_total_gib: { name: "total memory", title: "Total", unit: "GiB", cost: "total_memory_gib" },
    max_j: { ...COSTS.energy_j, cost: "energy_j" },
  };
  const FILTERS = {
    matcher: (row) => row.matcher.name,
    resolution: (row) => String(row.resolution),
    precision: (row) => row.precision,
    commercial: (row) => (row.matcher.commercial ? "1" : "0"),
  };

  /** Reads the limits and filters of `query`, and sorts every configuration into its place. */
  function choose(scope, query) {
    const all = configurations(scope);
    const number = (key) => {
      const text = query.get(key)?.trim();
      if (text && toNumber(text) == null) scope.problems.push(`“${text}” is not a number, so ${key} is not applied.`);
      return toNumber(text);
    };
    const limits = Object.keys(LIMITS).map((key) => [key, number(key)]).filter(([, most]) => most != null);

    // An estimate stands in only where the platform has no measured energy, so the two never meet in one ranking.
    const canEstimate = all.every((row) => row.energy_j == null) && all.some((row) => row.runtime_ms != null);
    const typedWatts = number("watts");
    const watts = canEstimate && typedWatts > 0 ? typedWatts : null;
    const value = (row, cost) => (cost === "energy_j" && watts && row.runtime_ms != null ? (row.runtime_ms * watts) / 1000 : row[cost]);

    const filters = Object.entries(FILTERS).map(([key, of]) => [query.getAll(key).filter((value) => key !== "commercial" || value === "1"), of]).filter(([chosen]) => chosen.length);
    const wanted = all.filter((row) => filters.every(([chosen, of]) => chosen.includes(of(row))));
    const runnable = wanted.filter((row) => row.status === "ok");
    const missed = (row) => limits.filter(([key, most]) => !((value(row, LIMITS[key].cost) ?? NaN) <= most));
    const fitting = runnable.filter((row) => !missed(row).length).sort(byAccuracy);
    const best = fitting.filter((row) => row.auc > 0 && row.auc === fitting[0].auc);
    const contenders = fitting.filter((row) => best.length && row.auc != null && !best.some((top) => beats(top, row, scope.angle)));

    // Those that no figure rules out, but that lack one which a limit asks for.
    const unproven = runnable.filter((row) => missed(row).length && missed(row).every(([key]) => value(row, LIMITS[key].cost) == null));
    return { scope, all, limits, filtered: filters.length > 0, canEstimate, watts, value, missed, wanted, runnable, fitting, best, contenders, unproven };
  }

  /** The smallest changes of limits that let one of `rows` in: for each set of fewest limits, its nearest and then best row. */
  function relaxations(choice, rows) {
    const options = rows.toSorted((a, b) => (b.auc ?? -1) - (a.auc ?? -1)).map((row) => {
      const needs = choice.missed(row).map(([key, most]) => ({ key, most, needed: choice.value(row, LIMITS[key].cost) }));
      return {
        row,
        keys: needs.map(({ key }) => key).join(),
        stretch: needs.reduce((sum, { most, needed }) => sum + (needed == null ? Infinity : needed / (most > 0 ? most : 1e-9)), 0),
        changes: Object.fromEntries(needs.map(({ key, needed }) => [key, needed == null ? null : roundUp(needed)])),
      };
    });
    const size = (option) => Object.keys(option.changes).length;
    const fewest = Math.min(...options.map(size));
    const shortest = options.filter((option) => size(option) === fewest);
    return distinct(shortest.map(({ keys }) => keys)).map((keys) => least(shortest.filter((o) => o.keys === keys), (o) => o.stretch));
  }

  return { FILTERS, LIMITS, choose, relaxations };
})();
