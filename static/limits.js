// The limits and filters that a visitor can set, and how the fragment spells them.
"use strict";

const Limits = (() => {
  const { study, worded } = Study;
  const { parseQuantity } = Units;

  // The measures of time, the default first. `heading` is for a column, and `words` follow a figure in a sentence.
  const TIMES = {
    max_total_ms: { name: "time to a {goal}", unit: "ms", cost: "total_ms", heading: "To a {goal}", words: "to a {goal}" },
    max_ms: { name: "matching time", unit: "ms", cost: "runtime_ms", heading: "Matching", words: "for matching" },
    max_frame_ms: { name: "time per frame", unit: "ms", cost: "frame_ms", heading: "Per frame", words: "per frame", needsMore: true },
    max_p95_ms: { name: "95th percentile", unit: "ms", cost: "p95_ms", heading: "95th pct.", words: "at the 95th percentile", needsMore: true },
  };
  // A limit in another unit than its key's has a key of its own, as in max_memory=300MB.
  const LIMITS = {
    ...TIMES,
    max_gib: { name: "memory", unit: "GiB", cost: "memory_gib", withUnit: "max_memory" },
    max_total_gib: { name: "total memory", unit: "GiB", cost: "total_memory_gib", withUnit: "max_total_memory" },
    max_j: { name: "energy", unit: "J", cost: "energy_j" },
  };
  const TYPED = { ...LIMITS, watts: { name: "power", unit: "W" } };
  const FILTERS = {
    matcher: { options: study.families.map(({ name }) => name), more: study.matchers.map(({ name }) => name), of: (row) => [row.family.name, row.matcher.name] },
    resolution: { options: study.resolutions.map(String), more: study.tuned_resolutions.map(String), of: (row) => [String(row.resolution)] },
    precision: { options: study.precisions, of: (row) => [row.precision] },
  };

  /** What `query` gives for one of TYPED: its text, and either its number and unit or the fault in it. */
  function readTyped(query, key, scope) {
    const { name, unit, withUnit } = worded(TYPED[key], scope);
    const text = ((withUnit && query.get(withUnit)) || query.get(key) || "").trim();
    const parsed = parseQuantity(text, unit);
    if (!text || (parsed && (key !== "watts" || parsed.number > 0))) return { text, ...parsed };
    return { text, fault: `“${text}” is not a number such as 1500 or 0.5, so the ${name} is not ${key in LIMITS ? "limited" : "used"}.` };
  }

  /** The change of the fragment that sets one of TYPED to a quantity or a faulty text, or removes it. */
  function typedChange(key, value) {
    const { unit, withUnit = key } = TYPED[key];
    const spelt = value?.unit && value.unit !== unit ? { [withUnit]: `${value.number}${value.unit}` } : { [key]: value?.number ?? value };
    return { [key]: null, [withUnit]: null, ...spelt };
  }

  /** The keys of the measures of time that `query` asks for, led by the one that the time control shows. */
  function timesInUse(query) {
    const limited = Object.keys(TIMES).filter((key) => query.get(key)?.trim());
    const named = Object.keys(TIMES).filter((key) => TIMES[key].cost === query.get("time"));
    return limited.length ? limited.sort((a, b) => named.includes(b) - named.includes(a)) : named;
  }

  const NO_LIMITS = Object.assign({}, ...Object.keys(LIMITS).map((key) => typedChange(key, null)));
  const NO_FILTERS = { matcher: null, resolution: null, precision: null, commercial: null, reference: null, estimator: null };

  /** A test of a row for each filter that `query` sets. Values that the study lacks are named in `problems`. */
  function readFilters(query, problems) {
    const tests = query.getAll("commercial").includes("1") ? [(row) => row.matcher.commercial] : [];
    for (const [key, { options, more = [], of }] of Object.entries(FILTERS)) {
      const chosen = query.getAll(key);
      for (const value of chosen) if (!options.includes(value) && !more.includes(value)) problems.push(`This study has no ${key} “${value}”.`);
      if (chosen.length) tests.push((row) => of(row).some((value) => chosen.includes(value)));
    }
    return tests;
  }

  return { FILTERS, LIMITS, NO_FILTERS, NO_LIMITS, TIMES, TYPED, readFilters, readTyped, timesInUse, typedChange };
})();
