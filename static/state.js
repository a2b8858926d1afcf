// A page's whole state is its address's fragment. The controls write it, and the page is drawn from it.
"use strict";

const State = (() => {
  const { $, $$, el, fill, say } = Dom;
  const { aboutTask, gaps, partialCoverage, taskName } = Labels;
  const { capitalised } = Format;
  const { distinct } = Lists;
  const { ready } = Loader;
  const { carried, updateMenu } = Menu;
  const { areAlike, goalOf, study } = Study;

  const DEFAULT_ANGLE = 10;
  const SETTLE_MS = 300; // browsers limit how often a page may write its address
  const form = $("#controls");
  const state = new URLSearchParams();
  let draw, settling, described;
  let shownUnit; // a threshold in degrees never carries over to pixels
  let editing = false; // the last step of history is that of a number being typed or a slider being dragged

  /** The option that the address names under `key`. If there is no such option, a sentence is added to `problems`. */
  function pick(problems, key, options, fallback = options[0], owner = "study") {
    const name = (option) => String(option.name ?? option);
    const found = options.find((option) => name(option) === state.get(key));
    if (state.get(key) && !found) {
      problems.push(`This ${owner} has no ${key} “${state.get(key)}”${fallback == null ? "" : `, so this is ${name(fallback)}`}.`);
    }
    return found ?? fallback;
  }

  /** The tasks that the address names, by repeating the key or with commas, or else the default. */
  function readTasks(problems, defaultTask) {
    const named = (name) => study.tasks.find((task) => task.name === name);
    const names = distinct(state.getAll("task").flatMap((text) => (named(text) ? text : text.split(",").map((name) => name.trim()))));
    const tasks = distinct(names.map(named));
    const instead = tasks.length ? "" : `, so this is ${defaultTask.name}`;
    for (const name of names) if (!named(name)) problems.push(`This study has no task “${name}”${instead}.`);
    return tasks.length ? tasks : [defaultTask];
  }

  /** Those that can be ranked together with the first. */
  function alikeTasks(problems, tasks) {
    for (const task of tasks.filter((other) => !areAlike(other, tasks[0]))) {
      const how = task.kind.unit === tasks[0].kind.unit ? "sizes its images in another way" : `is scored in ${task.kind.unit === "px" ? "pixels" : "degrees"}`;
      problems.push(`“${taskName(task)}” is left out: unlike “${taskName(tasks[0])}”, it ${how}.`);
    }
    return tasks.filter((task) => areAlike(task, tasks[0]));
  }

  /**
   * The task, platform, estimator and angle, and a sentence for each that the address names and the study lacks.
   * A `wide` scope may have several tasks, and has no estimator unless one is named. With `takesAll`, it has none on request.
   */
  function readScope({ defaultTask = study.tasks[0], wide = false, takesAll = wide } = {}) {
    const problems = [];
    const tasks = alikeTasks(problems, readTasks(problems, defaultTask).slice(0, wide ? undefined : 1));
    shownUnit = tasks[0].kind.unit;
    return {
      tasks,
      task: tasks[0],
      platform: pick(problems, "platform", study.platforms),
      estimator: state.get("estimator") !== "all" ? pick(problems, "estimator", study.estimators, wide ? null : undefined) : takesAll ? null : study.estimators[0],
      angle: pick(problems, "angle", tasks[0].kind.thresholds, DEFAULT_ANGLE, "task"),
      ...(wide && { rankBy: pick(problems, "rank_by", ["worst", "mean"]), reference: isOn("reference") }),
      problems,
    };
  }

  const isOn = (key) => ![null, "", "0", "false"].includes(state.get(key));

  /** Whether this data is here. Until it is, the figures of the previous view are hidden; then the page is drawn again. */
  function hasData(scope, addresses) {
    const here = ready(addresses, draw);
    form.ariaBusy = here ? null : "true";
    if (!here) setControls("[name=task], [name=platform]", { task: scope.tasks.map(({ name }) => name), platform: scope.platform.name });
    return here;
  }

  const scopeValues = ({ task, platform, estimator, angle }) => ({ task: task.name, platform: platform.name, estimator: estimator ?? "", angle });

  function pageLink(page, scope, more) {
    const query = carried(state);
    for (const [key, value] of Object.entries({ ...scopeValues(scope), ...more })) query.set(key, value);
    if (scope.estimator === study.estimators[0] && !state.get("estimator")) query.delete("estimator"); // or it would narrow the selection tool
    if (scope.task.kind.unit !== shownUnit) query.delete("angle");
    return `${page}.html#${query}`;
  }

  /** The thresholds and the words that depend on how the tasks are scored. */
  function showKind(scope) {
    const { thresholds, symbol, unit, error, threshold_px } = scope.task.kind;
    const shared = scope.tasks.every(({ kind }) => kind === scope.task.kind);
    const words = { goal: goalOf(scope), symbol, error: shared ? error : "error", inliers: shared ? `${threshold_px} px` : "its usual threshold" };
    words.Error = capitalised(words.error);
    for (const span of $$("[data-word]")) span.textContent = words[span.dataset.word];
    for (const part of $$("[data-unit]")) part.hidden = part.dataset.unit !== unit;
    for (const radio of $$("[name=angle]")) radio.parentElement.hidden = !thresholds.includes(Number(radio.value));
  }

  function setControls(selector, known) {
    for (const control of $$(selector, form)) {
      const chosen = control.name in known ? [known[control.name]].flat().map(String) : state.getAll(control.name);
      if (control.matches("select")) control.value = chosen[0];
      else control.checked = chosen.includes(control.value) !== control.classList.contains("inverted");
    }
  }

  /** Sets every menu, radio button and checkbox. `values` are those that the page worked out, defaults included. */
  function showState(scope, values) {
    setControls("[name]:not([type=text])", { ...scopeValues(scope), ...values });
    updateMenu(state);
    say($("#notice"), scope.problems.join(" "));
    const about = JSON.stringify([scope.platform.name, ...scope.tasks.map(({ name }) => name)]);
    if (about === described) return;
    described = about;
    showKind(scope);
    say($("#coverage"), `${partialCoverage(scope)} ${gaps(scope)}`.trim());
    fill($("#about-task"), scope.tasks.map((task) => [el("b", null, `${taskName(task)}.`), " ", aboutTask(task), " "]));
  }

  /** Changes keys (null removes one, a list repeats it). `ongoing` changes share one step of history until the edit ends. */
  function update(changes, { ongoing = false } = {}) {
    if (!ongoing) endEdit();
    for (const [key, value] of Object.entries(changes)) {
      state.delete(key);
      for (const item of [value].flat()) if (item != null && item !== "") state.append(key, item);
    }
    clearTimeout(settling);
    if (ongoing) settling = setTimeout(writeAddress, SETTLE_MS);
    else endEdit();
    draw();
  }

  function writeAddress() {
    if (`${state}` === `${new URLSearchParams(location.hash.slice(1))}`) return;
    history[editing ? "replaceState" : "pushState"](null, "", `#${state}`);
    editing = true;
  }

  function endEdit() {
    clearTimeout(settling);
    writeAddress();
    editing = false;
  }

  /** `alongWith(key, value)` gives further changes for when a control changes that key. */
  function start(drawPage, alongWith = () => ({})) {
    const follow = () => {
      clearTimeout(settling);
      editing = false;
      for (const key of [...state.keys()]) state.delete(key);
      for (const [key, value] of new URLSearchParams(location.hash.slice(1))) state.append(key, value);
      draw();
    };
    draw = drawPage;
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (!target.name || target.type === "text") return;
      const ticked = () => $$("[type=checkbox]", form)
        .filter((box) => box.name === target.name && box.checked !== box.classList.contains("inverted"))
        .map((box) => box.value);
      const value = target.type === "checkbox" ? ticked() : target.value;
      const otherUnit = target.name === "task" && study.tasks.find(({ name }) => name === target.value).kind.unit !== shownUnit;
      update({ [target.name]: value, ...(otherUnit && { angle: null }), ...alongWith(target.name, value) });
    };
    form.onchange = endEdit;
    addEventListener("hashchange", follow);
    addEventListener("unhandledrejection", (event) => say($("#notice"), event.reason.message));
    follow();
  }

  return { hasData, isOn, pageLink, pick, readScope, showState, start, state, update };
})();
