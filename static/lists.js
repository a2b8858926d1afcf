// Helpers for arrays.
"use strict";

const Lists = (() => {
  const distinct = (items) => [...new Set(items)].filter((item) => item != null && item !== "");
  const ascending = (a, b) => a - b;

  /** The first item with the least key, of those that have one. */
  function least(items, key) {
    return items.reduce((best, item) => (key(item) != null && (!best || key(item) < key(best)) ? item : best), undefined);
  }

  /** A map from each key to its items, both in their order. */
  function grouped(items, key) {
    const groups = new Map();
    for (const item of items) {
      const name = key(item);
      groups.get(name)?.push(item) ?? groups.set(name, [item]);
    }
    return groups;
  }

  return { ascending, distinct, grouped, least };
})();
