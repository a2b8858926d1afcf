// The number fields, sliders and filter chips of the selection tool.
"use strict";

const LimitControls = (() => {
  const { $, el, fill, say } = Dom;
  const { listed } = Format;
  const { dot, scopesOf, whyUnmeasured } = Labels;
  const { FILTERS, LIMITS, NO_FILTERS, NO_LIMITS, TIMES, TYPED, typedChange } = Limits;
  const { update } = State;
  const { families, worded } = Study;
  const { inBase, parseTyped, quantity } = Units;

  const SLIDER_END = 200; // which stands for no limit
  const TIME_HINTS = {
    max_total_ms: "Matching and the estimator together.",
    max_ms: "Matching only. The estimator's time comes on top.",
    max_frame_ms: "To a {goal}, when one image's features are already known.",
    max_p95_ms: "The time to a {goal} that 95% of pairs stay within.",
  };
  const sliderRanges = new Map();
  const drawnFor = new Map(); // the rows and power for which each limit's scale and hint were drawn

  /** Sliders are logarithmic, from the least to the greatest measured figure. */
  function sliderPosition([lowest, highest], value) {
    const along = highest > lowest ? Math.log(value / lowest) / Math.log(highest / lowest) : 0;
    return (SLIDER_END - 1) * Math.min(1, Math.max(0, along || 0));
  }

  function sliderQuantity(key, position) {
    const [lowest, highest] = sliderRanges.get(key);
    const value = lowest * (highest / lowest) ** (position / (SLIDER_END - 1));
    return position >= SLIDER_END ? null : quantity(value, LIMITS[key].unit, chosenUnit(key));
  }

  const chosenUnit = (key) => $(`#${key} select`)?.value ?? TYPED[key].unit;

  function limitHint(key, choice) {
    const scopes = () => listed(scopesOf(choice.all, LIMITS[key].cost));
    if (key in TIMES) return worded(TIME_HINTS, choice.scope)[key];
    if (key === "max_total_gib") return "Peak of CPU and GPU together, which share one memory here.";
    if (key === "max_gib") return `Peak ${scopes()} of the process, weights included.`;
    return choice.watts ? `An estimate: runtime × ${choice.watts} W. Nothing here was metered.` : `For matching. Covers ${scopes()}, idle power included.`;
  }

  /** What is being typed, such as "1," or "300 MB", stays as it is while it means what the fragment says. */
  function drawField(key, { text, number, unit, fault }) {
    const [field, menu] = [$(`#${key} [type=text]`), $(`#${key} select`)];
    if (menu && [...menu.options].some(({ value }) => value === unit)) menu.value = unit;
    const shown = parseTyped(field.value, TYPED[key].unit, chosenUnit(key));
    if (unit ? shown?.number !== number || shown.unit !== unit : field.value.trim() !== text) {
      field.value = unit === chosenUnit(key) ? number : text;
    }
    field.ariaInvalid = Boolean(fault);
    say($(`#${key} .fault`), fault);
  }

  /** The slider's range, a tick for each figure, and the hint. */
  function drawScale(key, choice) {
    if (drawnFor.get(key)?.all === choice.all && drawnFor.get(key).watts === choice.watts) return;
    drawnFor.set(key, choice);
    const { cost } = LIMITS[key];
    const values = choice.all.map((row) => choice.value(row, cost)).filter((value) => value > 0);
    const range = values.length ? [Math.min(...values), Math.max(...values)] : null;
    sliderRanges.set(key, range);
    const ticks = new Set(values.map((value) => `M${Math.round(2 * sliderPosition(range, value)) / 2} 0v6`));
    $(`#${key} path`).setAttribute("d", [...ticks].join(""));
    $(`#${key} .hint`).textContent = range ? limitHint(key, choice) : `Not measured here. ${whyUnmeasured(choice.all, cost)}`;
  }

  function drawSlider(key, { number, unit }) {
    const [slider, range] = [$(`#${key} [type=range]`), sliderRanges.get(key)];
    // Rounding must not pull the thumb back from where a key or the pointer has just put it.
    if (sliderQuantity(key, slider.valueAsNumber)?.number !== number) {
      slider.value = unit ? sliderPosition(range, inBase(number, LIMITS[key].unit, unit)) : SLIDER_END;
    }
    slider.style.setProperty("--filled", `${(100 * slider.value) / SLIDER_END}%`);
    slider.setAttribute("aria-valuetext", unit ? `${number} ${unit}` : "no limit");
  }

  function drawLimits(choice) {
    for (const [key, typed] of Object.entries(choice.typed)) drawField(key, typed);
    for (const key of Object.keys(LIMITS)) {
      const box = $(`#${key}`);
      const inUse = Boolean(choice.typed[key].text) || box.contains(document.activeElement);
      box.hidden = key in TIMES
        ? !choice.times.some((time) => time.key === key)
        : key === "max_total_gib" && !choice.scope.platform.shared_memory && !inUse;
      if (box.hidden) continue;
      drawScale(key, choice);
      const measured = Boolean(sliderRanges.get(key));
      $(".amount", box).hidden = !measured && !inUse;
      $(".slider", box).hidden = !measured;
      if (measured) drawSlider(key, choice.typed[key]);
    }
    $("#watts").hidden = !choice.canEstimate;
    $("#clear-limits").hidden = !Object.keys(LIMITS).some((key) => choice.typed[key].text);
    $("#clear-filters").hidden = !choice.filtered;
  }

  /** The changes that move the typed limit from the measure of time that is shown to another, unless that has its own. */
  function timeChange({ times: [shown], typed }, cost) {
    const key = Object.keys(TIMES).find((name) => TIMES[name].cost === cost);
    return typed[key].text ? {} : { [shown.key]: null, [key]: typed[shown.key].text };
  }

  function setUpLimits() {
    for (const [key, { unit }] of Object.entries(TYPED)) {
      const field = $(`#${key} [type=text]`);
      $(`#${key}`).oninput = ({ target }) => {
        if (target.matches("select")) field.value = parseTyped(field.value, unit)?.number ?? field.value; // drops a typed unit
        const typed = () => parseTyped(field.value, unit, chosenUnit(key)) ?? field.value.trim();
        const change = typedChange(key, target.type === "range" ? sliderQuantity(key, target.valueAsNumber) : typed());
        const emptied = key in TIMES && !change[key] && change[key] !== 0; // the control keeps its measure
        update({ ...(emptied && { time: key === "max_total_ms" ? null : TIMES[key].cost }), ...change }, { ongoing: true });
      };
    }
    $("#clear-limits").onclick = () => update(NO_LIMITS);
    $("#clear-filters").onclick = () => update(NO_FILTERS);

    const labels = {
      matcher: (name) => [dot(families.get(name)), families.get(name).title],
      resolution: (resolution) => `${resolution} px`,
      precision: (precision) => precision,
    };
    for (const [name, { options }] of Object.entries(FILTERS)) {
      const chip = (value) => el("label", null, el("input", { type: "checkbox", name, value }), el("span", null, labels[name](value)));
      fill($(`#${name}-chips`), options.map(chip)).parentElement.hidden = options.length < 2;
    }
  }

  return { drawLimits, setUpLimits, timeChange };
})();
