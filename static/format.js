// Numbers and lists as text.
"use strict";

const Format = (() => {
  const THREE_DIGITS = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
  const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
  const SIGNED = [0, 1].map((digits) => new Intl.NumberFormat("en", { signDisplay: "exceptZero", minimumFractionDigits: digits, maximumFractionDigits: digits }));
  const LIST = new Intl.ListFormat("en-GB");

  /** Three significant digits, and all whole ones. Thousands have no comma, which many readers type for a point. */
  const figure = (value) => (value == null ? "–" : value >= 99.95 ? value.toFixed(0) : THREE_DIGITS.format(value));
  const whole = (value) => WHOLE.format(value);
  const percent = (value) => (value == null ? "–" : value.toFixed(1));
  const plural = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
  const listed = (items) => LIST.format(items);
  const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
  const sentence = (text) => text && capitalised(text) + (/[.!?]$/.test(text) ? "" : ".");

  /** With no or one decimal. */
  const signed = (value, digits) => SIGNED[digits].format(value).replace("-", "−");

  return { capitalised, figure, listed, percent, plural, sentence, signed, whole };
})();
