// The rules of selection: what fits, what is best, and what to relax. Nothing here touches the page.
"use strict";

const Choice = (() => {
  const { LIMITS, TYPED, readFilters, readTyped } = Limits;
  const { distinct, least } = Lists;
  const { beats, byAccuracy, configurations, study } = Study;
  const { inUnit } = Units;

  const works = (row) => row.auc >= study.working_auc;

  /** Reads the limits and filters of `query`, and sorts every configuration into its place. */
  function choose(scope, query) {
    const all = configurations(scope);
    const typed = Object.fromEntries(Object.keys(TYPED).map((key) => [key, readTyped(query, key)]));
    scope.problems.push(...Object.values(typed).flatMap(({ fault }) => fault ?? []));
    const limits = Object.keys(LIMITS).filter((key) => typed[key].unit).map((key) => ({ key, ...LIMITS[key], most: typed[key] }));

    // An estimate stands in only where the platform has no measured energy, so the two never meet in one ranking.
    const canEstimate = all.every((row) => row.energy_j == null) && all.some((row) => row.runtime_ms != null);
    const watts = (canEstimate && typed.watts.number) || null;
    const value = (row, cost) => (cost === "energy_j" && watts && row.runtime_ms != null ? (row.runtime_ms * watts) / 1000 : row[cost]);

    const filters = readFilters(query, scope.problems);
    const wanted = all.filter((row) => filters.every((passes) => passes(row)));
    const runnable = wanted.filter((row) => row.status === "ok");
    const missed = (row) => limits.filter(({ cost, unit, most }) => !(inUnit(value(row, cost) ?? NaN, unit, most.unit) <= most.number));
    const fitting = runnable.filter((row) => !missed(row).length).sort(byAccuracy);
    const best = fitting.filter((row) => row.auc > 0 && row.auc === fitting[0].auc);

    // The protocol's rule for an alternative to the best.
    const shownWorse = (row) => best.some((top) => beats(top, row, scope.angle));
    const near = (row) => works(row) && fitting[0].auc - row.auc <= study.close_points;
    const contenders = fitting.filter((row) => best.includes(row) || (near(row) && !shownWorse(row)));

    // Those that a limit leaves out without a sound figure against them: they lack it, or it was disturbed.
    const excluded = runnable.filter((row) => missed(row).length);
    const unproven = excluded.filter((row) => missed(row).every(({ cost }) => value(row, cost) == null));
    const disturbed = excluded.filter((row) => row.resources.disturbed && missed(row).every(({ cost }) => value(row, cost) != null));
    return {
      scope, all, typed, limits, filtered: filters.length > 0, canEstimate, watts, value, missed, shownWorse,
      wanted, runnable, fitting, best, contenders, unproven, disturbed: disturbed.sort(byAccuracy),
    };
  }

  /** The smallest changes of limits that let one of `rows` in: for each set of fewest limits, its nearest and then best row. */
  function relaxations(choice, rows) {
    const options = rows.toSorted((a, b) => (b.auc ?? -1) - (a.auc ?? -1)).map((row) => {
      const steps = choice.missed(row).map((limit) => ({ ...limit, needed: choice.value(row, limit.cost) }));
      const stretch = ({ needed, unit, most }) => inUnit(needed ?? Infinity, unit, most.unit) / (most.number || 1e-9);
      return { row, steps, keys: steps.map(({ key }) => key).join(), stretch: steps.reduce((sum, step) => sum + stretch(step), 0) };
    });
    const fewest = Math.min(...options.map(({ steps }) => steps.length));
    const shortest = options.filter(({ steps }) => steps.length === fewest);
    return distinct(shortest.map(({ keys }) => keys)).map((keys) => least(shortest.filter((o) => o.keys === keys), (o) => o.stretch));
  }

  return { choose, relaxations, works };
})();
