// The rules of selection: what fits, what is best, and what to relax. Nothing here touches the page.
"use strict";

const Choice = (() => {
  const { candidates } = Candidates;
  const { beats, errorsFile } = Comparisons;
  const { scopesOf } = Labels;
  const { LIMITS, TIMES, TYPED, readFilters, readTyped, timesInUse } = Limits;
  const { distinct, least } = Lists;
  const { loaded } = Loader;
  const { study, worded } = Study;
  const { inUnit } = Units;

  const works = (row) => row.auc >= study.working_auc;

  /** Reads the limits and filters of `query`, and sorts every configuration into its place. */
  function choose(scope, query) {
    const { all, ranked } = candidates(scope);
    const typed = Object.fromEntries(Object.keys(TYPED).map((key) => [key, readTyped(query, key, scope)]));
    scope.problems.push(...Object.values(typed).flatMap(({ fault }) => fault ?? []));
    const limits = Object.keys(LIMITS).filter((key) => typed[key].unit).map((key) => ({ key, ...worded(LIMITS[key], scope), most: typed[key] }));
    const onlyMatching = all.every((row) => row.total_ms == null) && all.some((row) => row.runtime_ms != null);
    const asked = timesInUse(query);
    const times = (asked.length ? asked : [onlyMatching ? "max_ms" : "max_total_ms"]).map((key) => ({ key, ...worded(TIMES[key], scope) }));

    // An estimate stands in only where the platform has no measured energy, so the two never meet in one ranking.
    const canEstimate = all.every((row) => row.energy_j == null) && all.some((row) => row.runtime_ms != null);
    const watts = (canEstimate && typed.watts.number) || null;
    const value = (row, cost) => (cost === "energy_j" && watts && row.runtime_ms != null ? (row.runtime_ms * watts) / 1000 : row[cost]);

    const filters = readFilters(query, scope.problems);
    const wanted = filters.reduce((rows, passes) => rows.filter(passes), ranked);
    const runnable = wanted.filter((row) => row.status === "ok");
    const misses = (row, { cost, unit, most }) => !(inUnit(value(row, cost) ?? NaN, unit, most.unit) <= most.number);
    const missed = (row) => limits.filter((limit) => misses(row, limit));

    // `unproven` and `disturbed` are left out without a sound figure against them: they lack it, or it is in doubt.
    const [fitting, unproven, disturbed] = [[], [], []];
    for (const row of runnable) {
      let [lacks, exceeds] = [false, false];
      for (const limit of limits) {
        if (value(row, limit.cost) == null) lacks = true;
        else exceeds ||= misses(row, limit);
      }
      if (!exceeds) (lacks ? unproven : fitting).push(row);
      else if (row.disturbed && !lacks) disturbed.push(row);
    }
    const best = new Set(fitting.filter((row) => row.auc > 0 && row.auc === fitting[0].auc));
    const bestReference = fitting.find((row) => row.reference && row.auc != null);
    return {
      scope, all, typed, limits, times, filtered: filters.length > 0 || scope.reference || scope.estimator != null, canEstimate, watts, value, missed,
      wanted, runnable, fitting, best, bestReference, unproven, disturbed,
      ...alternatives(scope, fitting, best, bestReference, times[0].cost),
    };
  }

  /**
   * The protocol's rule for an alternative to the best. It holds for one task, and is `compared` once `errorFiles` are
   * loaded. `contenders` include the best, and `cheapest` pairs each cost with its lowest among them.
   */
  function alternatives(scope, fitting, best, bestReference, time) {
    if (scope.tasks.length > 1 || !best.size) return { errorFiles: [], compared: false, contenders: best, cheapest: [] };
    const near = fitting.filter((row) => best.has(row) || (works(row) && fitting[0].auc - row.auc <= study.close_points));
    const errorFiles = distinct(distinct([...near, bestReference]).map(errorsFile));
    if (!errorFiles.every((file) => loaded.has(file))) return { errorFiles, compared: false, contenders: best, cheapest: [] };

    const tops = [...best];
    const shownWorse = (row) => loaded.has(errorsFile(row)) && tops.some((top) => beats(top, row));
    const contenders = near.filter((row) => best.has(row) || !shownWorse(row));
    const costs = [time, ...["memory_gib", "energy_j"].filter((cost) => scopesOf(contenders, cost).length < 2)]; // unlike scopes make no ranking
    const cheapest = costs.map((cost) => ({ cost, row: least(contenders, (row) => row[cost]) })).filter(({ row }) => row);
    return { errorFiles, compared: true, shownWorse, contenders: new Set(contenders), cheapest };
  }

  /** The smallest changes of limits that let one of `rows` in, which are ranked: for each set of fewest limits, its nearest and then best row. */
  function relaxations(choice, rows) {
    const options = rows.map((row) => {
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
