// The limits and filters that a visitor can set, and how the fragment spells them.
"use strict";

const Limits = (() => {
  const { ascending } = Lists;
  const { measuredValues, study } = Study;
  const { parseQuantity } = Units;

  // A limit in another unit than its key's has a key of its own, as in max_memory=300MB.
  const LIMITS = {
    max_ms: { name: "runtime", unit: "ms", cost: "runtime_ms" },
    max_gib: { name: "memory", unit: "GiB", cost: "memory_gib", withUnit: "max_memory" },
    max_total_gib: { name: "total memory", unit: "GiB", cost: "total_memory_gib", withUnit: "max_total_memory" },
    max_j: { name: "energy", unit: "J", cost: "energy_j" },
  };
  const TYPED = { ...LIMITS, watts: { name: "power", unit: "W" } };
  const FILTERS = {
    matcher: { options: study.matchers.map(({ name }) => name), of: (row) => row.matcher.name },
    resolution: { options: measuredValues("resolution").sort(ascending).map(String), of: (row) => String(row.resolution) },
    precision: { options: measuredValues("precision").sort(), of: (row) => row.precision },
  };

  /** What `query` gives for one of TYPED: its text, and either its number and unit or the fault in it. */
  function readTyped(query, key) {
    const { name, unit, withUnit } = TYPED[key];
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

  const NO_LIMITS = Object.assign({}, ...Object.keys(LIMITS).map((key) => typedChange(key, null)));
  const NO_FILTERS = { matcher: null, resolution: null, precision: null, commercial: null };

  /** A test of a row for each filter that `query` sets. Values that the study lacks are named in `problems`. */
  function readFilters(query, problems) {
    const tests = query.getAll("commercial").includes("1") ? [(row) => row.matcher.commercial] : [];
    for (const [key, { options, of }] of Object.entries(FILTERS)) {
      const chosen = query.getAll(key);
      for (const value of chosen) if (!options.includes(value)) problems.push(`This study has no ${key} “${value}”.`);
      if (chosen.length) tests.push((row) => chosen.includes(of(row)));
    }
    return tests;
  }

  return { FILTERS, LIMITS, NO_FILTERS, NO_LIMITS, TYPED, readFilters, readTyped, typedChange };
})();
