// Numbers and lists as text, and text as a number.
"use strict";

const Format = (() => {
  /** The finite number that a text stands for, or null. */
  const toNumber = (text) => (text?.trim() && Number.isFinite(Number(text)) ? Number(text) : null);

  const THREE_DIGITS = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
  const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
  const figure = (value) => (value == null ? "–" : (value >= 99.95 ? WHOLE : THREE_DIGITS).format(value));
  const amount = (value, unit) => (value == null ? "–" : `${figure(value)}\u00a0${unit}`);
  const percent = (value) => (value == null ? "–" : value.toFixed(1));
  const plural = (count, noun) => `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
  const listed = (items) => new Intl.ListFormat("en-GB").format(items);
  const sentence = (text) => text && text[0].toUpperCase() + text.slice(1) + (/[.!?]$/.test(text) ? "" : ".");

  /** Three significant digits, and never less than the value. */
  function roundUp(value) {
    const rounded = Number(value.toPrecision(3));
    return rounded >= value ? rounded : Number((rounded + 10 ** (Math.floor(Math.log10(value)) - 2)).toPrecision(3));
  }

  return { WHOLE, amount, figure, listed, percent, plural, roundUp, sentence, toNumber };
})();
