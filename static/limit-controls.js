// The sliders and filter chips of the selection tool.
"use strict";

const LimitControls = (() => {
  const { FILTERS, LIMITS } = Choice;
  const { $, el, fill } = Dom;
  const { listed, roundUp } = Format;
  const { dot, scopesOf, whyUnmeasured } = Labels;
  const { ascending, distinct } = Lists;
  const { update } = State;
  const { study } = Study;

  const SLIDER_END = 200; // which stands for no limit
  const sliderRanges = new Map();

  /** Sliders are logarithmic, from the least to the greatest measured figure. */
  function sliderPosition([lowest, highest], value) {
    const along = highest > lowest ? Math.log(value / lowest) / Math.log(highest / lowest) : 0;
    return (SLIDER_END - 1) * Math.min(1, Math.max(0, along || 0));
  }

  function sliderValue([lowest, highest], position) {
    return position >= SLIDER_END ? null : roundUp(lowest * (highest / lowest) ** (position / (SLIDER_END - 1)));
  }

  function limitHint(key, choice) {
    const scopes = () => listed(scopesOf(choice.all, LIMITS[key].cost));
    if (key === "max_ms") return "Matching only. The pose estimator's time comes on top.";
    if (key === "max_total_gib") return "Peak of CPU and GPU together, which share one memory here.";
    if (key === "max_gib") return `Peak ${scopes()} of the process, weights included.`;
    return choice.watts ? `An estimate: runtime × ${choice.watts} W. Nothing here was metered.` : `Covers ${scopes()}, idle power included.`;
  }

  function drawLimits(choice) {
    const set = new Map(choice.limits);
    for (const [key, { cost, unit }] of Object.entries(LIMITS)) {
      const box = $(`#${key}`);
      const slider = $("[type=range]", box);
      const values = choice.all.map((row) => choice.value(row, cost)).filter((value) => value > 0);
      const range = [Math.min(...values), Math.max(...values)];
      sliderRanges.set(key, range);
      box.hidden = key === "max_total_gib" && !choice.scope.platform.shared_memory && !set.has(key);
      $(".amount", box).hidden = !values.length && !set.has(key) && document.activeElement.name !== key;
      $(".slider", box).hidden = !values.length;
      $(".hint", box).textContent = values.length ? limitHint(key, choice) : `Not measured here. ${whyUnmeasured(choice.all, cost)}`;
      if (!values.length) continue;
      $("path", box).setAttribute("d", values.map((value) => `M${sliderPosition(range, value).toFixed(1)} 0v6`).join(""));
      // Rounding must not pull the thumb back from where a key or the pointer has just put it.
      if (sliderValue(range, slider.valueAsNumber) !== (set.get(key) ?? null)) {
        slider.value = set.has(key) ? sliderPosition(range, set.get(key)) : SLIDER_END;
      }
      slider.style.setProperty("--filled", `${(100 * slider.value) / SLIDER_END}%`);
      slider.setAttribute("aria-valuetext", set.has(key) ? `${set.get(key)} ${unit}` : "no limit");
    }
    $("#watts").hidden = !choice.canEstimate;
    $("#clear-limits").hidden = !set.size;
    $("#clear-filters").hidden = !choice.filtered;
  }

  const clearKeys = (keys) => update(Object.fromEntries(Object.keys(keys).map((key) => [key, null])));

  function setUpLimits() {
    for (const key of Object.keys(LIMITS)) {
      $(`#${key} [type=range]`).oninput = ({ target }) => {
        update({ [key]: sliderValue(sliderRanges.get(key), target.valueAsNumber) }, { ongoing: true });
      };
    }
    $("#clear-limits").onclick = () => clearKeys(LIMITS);
    $("#clear-filters").onclick = () => clearKeys(FILTERS);

    const measured = (column) => distinct([...study.accuracy[column], ...study.resources[column]]);
    const chips = {
      matcher: study.matchers.map((matcher) => [matcher.name, [dot(matcher), matcher.title]]),
      resolution: measured("resolution").sort(ascending).map((resolution) => [resolution, `${resolution} px`]),
      precision: measured("precision").sort().map((precision) => [precision, precision]),
    };
    for (const [name, options] of Object.entries(chips)) {
      const chip = ([value, label]) => el("label", null, el("input", { type: "checkbox", name, value }), el("span", null, label));
      fill($(`#${name}-chips`), options.map(chip)).parentElement.hidden = options.length < 2;
    }
  }

  return { clearKeys, drawLimits, setUpLimits };
})();
