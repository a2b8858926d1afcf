// A page's whole state is its address's fragment. The controls write it, and the page is drawn from it.
"use strict";

const State = (() => {
  const { $, $$, el, fill, say } = Dom;
  const { toNumber } = Format;
  const { aboutTask, taskName } = Labels;
  const { study } = Study;

  const DEFAULT_ANGLE = 10;
  const SETTLE_MS = 300;
  const form = $("#controls");
  const state = new URLSearchParams();
  let draw, settling;

  /** The task, platform, estimator and angle, and a sentence for each that the address names and the study lacks. */
  function readScope() {
    const problems = [];
    const pick = (key, options, fallback = options[0]) => {
      const name = (option) => String(option.name ?? option);
      const found = options.find((option) => name(option) === state.get(key));
      if (state.get(key) && !found) problems.push(`This study has no ${key} “${state.get(key)}”, so this is ${name(fallback)}.`);
      return found ?? fallback;
    };
    return {
      task: pick("task", study.tasks),
      platform: pick("platform", study.platforms),
      estimator: pick("estimator", study.estimators),
      angle: pick("angle", study.angles, DEFAULT_ANGLE),
      problems,
    };
  }

  const scopeValues = ({ task, platform, estimator, angle }) => ({ task: task.name, platform: platform.name, estimator, angle });
  const pageLink = (page, scope, more) => `${page}.html#${new URLSearchParams({ ...scopeValues(scope), ...more })}`;

  /** Sets every control from the state. `values` are those that the page worked out, defaults included. */
  function showState(scope, values) {
    const known = { ...scopeValues(scope), ...values };
    for (const control of $$("[name]", form)) {
      const chosen = control.name in known ? [String(known[control.name])] : state.getAll(control.name);
      if (control.type === "radio" || control.type === "checkbox") {
        control.checked = chosen.includes(control.value) !== control.classList.contains("inverted");
      } else if (control.type !== "number") {
        control.value = chosen[0];
      } else if (toNumber(control.value) !== toNumber(chosen[0])) { // what is being typed, such as 1.0, stays as it is
        control.value = toNumber(chosen[0]) ?? "";
      }
    }
    for (const link of $$(".keeps-scope")) link.hash = new URLSearchParams(scopeValues(scope));
    say($("#notice"), scope.problems.join(" "));
    fill($("#about-task"), el("b", null, `${taskName(scope.task)}.`), " ", aboutTask(scope.task));
  }

  /** Changes keys (null removes one, a list repeats it). A drag or a typed number makes one step of history, not many. */
  function update(changes, { ongoing = false } = {}) {
    for (const [key, value] of Object.entries(changes)) {
      state.delete(key);
      for (const item of [value].flat()) if (item != null && item !== "") state.append(key, item);
    }
    clearTimeout(settling);
    if (ongoing) settling = setTimeout(remember, SETTLE_MS);
    else remember();
    draw();
  }

  function remember() {
    if (`${state}` !== `${new URLSearchParams(location.hash.slice(1))}`) history.pushState(null, "", `#${state}`);
  }

  /** `resets` maps a key to those that lose their meaning when it changes. */
  function start(drawPage, resets = {}) {
    const follow = () => {
      clearTimeout(settling);
      for (const key of [...state.keys()]) state.delete(key);
      for (const [key, value] of new URLSearchParams(location.hash.slice(1))) state.append(key, value);
      draw();
    };
    draw = drawPage;
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (!target.name || target.validity.badInput) return;
      const ticked = () => $$("[type=checkbox]", form)
        .filter((box) => box.name === target.name && box.checked !== box.classList.contains("inverted"))
        .map((box) => box.value);
      const cleared = Object.fromEntries((resets[target.name] ?? []).map((key) => [key, null]));
      const value = target.type === "checkbox" ? ticked() : target.value;
      update({ ...cleared, [target.name]: value }, { ongoing: target.type === "number" });
    };
    form.onchange = remember;
    addEventListener("hashchange", follow);
    addEventListener("unhandledrejection", (event) => say($("#notice"), event.reason.message));
    follow();
  }

  return { pageLink, readScope, showState, start, state, update };
})();
