// Costs with their units, to read and to type. They are shown rounded up, so a row meets the limit that it shows.
"use strict";

const Units = (() => {
  const { figure } = Format;

  // For each unit of the tables, the units that a limit may have, and their sizes in it.
  const SIZES = {
    ms: { ms: 1, s: 1000 },
    GiB: { GiB: 1, MB: 1e6 / 2 ** 30, MiB: 2 ** -10, GB: 1e9 / 2 ** 30 },
    J: { J: 1, mJ: 0.001 },
    W: { W: 1 },
  };

  const inUnit = (value, base, unit) => value / SIZES[base][unit];
  const inBase = (number, base, unit) => number * SIZES[base][unit];

  /** Keeps the digits that `figure` shows. */
  function roundUp(value) {
    if (value >= 100) return Math.ceil(value);
    const rounded = Number(value.toPrecision(3));
    return rounded >= value ? rounded : Number((rounded + 10 ** (Math.floor(Math.log10(value)) - 2)).toPrecision(3));
  }

  /** The number and unit in which a cost is shown. */
  function quantity(value, base, unit = base === "GiB" && value < 0.93 ? "MB" : base) {
    return { number: roundUp(inUnit(value, base, unit)), unit };
  }

  function amount(value, base) {
    if (value == null) return "–";
    const { number, unit } = quantity(value, base);
    return `${figure(number)}\u00a0${unit}`;
  }

  /** For a column whose heading gives the unit, which that of memory cannot. */
  const cellAmount = (value, base) => (value == null || base === "GiB" ? amount(value, base) : figure(roundUp(value)));

  /** Reads "0.3" or "300 MB". Null for anything else, a negative number included. */
  function parseQuantity(text, base, fallback = base) {
    const [, digits, suffix] = /^\s*\+?((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)\s*$/i.exec(text) ?? [];
    const unit = suffix ? Object.keys(SIZES[base]).find((name) => name.toLowerCase() === suffix.toLowerCase()) : fallback;
    return unit && Number.isFinite(Number(digits)) ? { number: Number(digits), unit } : null;
  }

  /** The same for what a person types, where a comma is a decimal point. "1,500" could be either, and is refused. */
  function parseTyped(text, base, fallback) {
    return /^\s*[1-9]\d{0,2},\d{3}(?!\d)/.test(text) ? null : parseQuantity(text.replace(",", "."), base, fallback);
  }

  return { amount, cellAmount, inBase, inUnit, parseQuantity, parseTyped, quantity };
})();
