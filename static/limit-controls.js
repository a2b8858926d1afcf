// The number fields, sliders and filter chips of the selection tool.
"use strict";

const LimitControls = (() => {
  const { $, el, fill, say } = Dom;
  const { listed } = Format;
  const { dot, scopesOf, whyUnmeasured } = Labels;
  const { FILTERS, LIMITS, NO_FILTERS, NO_LIMITS, TYPED, typedChange } = Limits;
  const { update } = State;
  const { matchers } = Study;
  const { inBase, parseTyped, quantity } = Units;

  const SLIDER_END = 200; // which stands for no limit
  const sliderRanges = new Map();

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
    if (key === "max_ms") return "Matching only. The pose estimator's time comes on top.";
    if (key === "max_total_gib") return "Peak of CPU and GPU together, which share one memory here.";
    if (key === "max_gib") return `Peak ${scopes()} of the process, weights included.`;
    return choice.watts ? `An estimate: runtime × ${choice.watts} W. Nothing here was metered.` : `Covers ${scopes()}, idle power included.`;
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

  function drawSlider(key, values, { number, unit }) {
    const slider = $(`#${key} [type=range]`);
    const range = [Math.min(...values), Math.max(...values)];
    sliderRanges.set(key, range);
    $(`#${key} path`).setAttribute("d", values.map((value) => `M${sliderPosition(range, value).toFixed(1)} 0v6`).join(""));
    // Rounding must not pull the thumb back from where a key or the pointer has just put it.
    if (sliderQuantity(key, slider.valueAsNumber)?.number !== number) {
      slider.value = unit ? sliderPosition(range, inBase(number, LIMITS[key].unit, unit)) : SLIDER_END;
    }
    slider.style.setProperty("--filled", `${(100 * slider.value) / SLIDER_END}%`);
    slider.setAttribute("aria-valuetext", unit ? `${number} ${unit}` : "no limit");
  }

  function drawLimits(choice) {
    for (const [key, typed] of Object.entries(choice.typed)) drawField(key, typed);
    for (const [key, { cost }] of Object.entries(LIMITS)) {
      const box = $(`#${key}`);
      const inUse = Boolean(choice.typed[key].text) || box.contains(document.activeElement);
      const values = choice.all.map((row) => choice.value(row, cost)).filter((value) => value > 0);
      box.hidden = key === "max_total_gib" && !choice.scope.platform.shared_memory && !inUse;
      $(".amount", box).hidden = !values.length && !inUse;
      $(".slider", box).hidden = !values.length;
      $(".hint", box).textContent = values.length ? limitHint(key, choice) : `Not measured here. ${whyUnmeasured(choice.all, cost)}`;
      if (values.length) drawSlider(key, values, choice.typed[key]);
    }
    $("#watts").hidden = !choice.canEstimate;
    $("#clear-limits").hidden = !Object.keys(LIMITS).some((key) => choice.typed[key].text);
    $("#clear-filters").hidden = !choice.filtered;
  }

  function setUpLimits() {
    for (const [key, { unit }] of Object.entries(TYPED)) {
      const field = $(`#${key} [type=text]`);
      $(`#${key}`).oninput = ({ target }) => {
        if (target.matches("select")) field.value = parseTyped(field.value, unit)?.number ?? field.value; // drops a typed unit
        const typed = () => parseTyped(field.value, unit, chosenUnit(key)) ?? field.value.trim();
        update(typedChange(key, target.type === "range" ? sliderQuantity(key, target.valueAsNumber) : typed()), { ongoing: true });
      };
    }
    $("#clear-limits").onclick = () => update(NO_LIMITS);
    $("#clear-filters").onclick = () => update(NO_FILTERS);

    const labels = {
      matcher: (name) => [dot(matchers.get(name)), matchers.get(name).title],
      resolution: (resolution) => `${resolution} px`,
      precision: (precision) => precision,
    };
    for (const [name, { options }] of Object.entries(FILTERS)) {
      const chip = (value) => el("label", null, el("input", { type: "checkbox", name, value }), el("span", null, labels[name](value)));
      fill($(`#${name}-chips`), options.map(chip)).parentElement.hidden = options.length < 2;
    }
  }

  return { drawLimits, setUpLimits };
})();
