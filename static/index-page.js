// The selection tool as a whole.
"use strict";

{
  const { answer } = Answer;
  const { choose } = Choice;
  const { $, $$, fill } = Dom;
  const { threshold } = Labels;
  const { drawLimits, setUpLimits, timeChange } = LimitControls;
  const { TIMES, timesInUse } = Limits;
  const { ready } = Loader;
  const { SORT_KEYS, drawTable, leftOut } = Ranking;
  const { hasData, isOn, pick, readScope, showState, start, state } = State;
  const { areAlike, mainFiles, moreFile, study } = Study;

  let choice, shownState;

  function revealCard() {
    const [strip, card] = [$(".cards"), $(".card:has(:checked)")];
    const [outer, inner] = [strip, card].map((element) => element.getBoundingClientRect());
    if (inner.left < outer.left || inner.right > outer.right) strip.scrollLeft = card.offsetLeft - $(".card").offsetLeft;
  }

  function neededFiles(scope) {
    const needsMore = timesInUse(state).some((key) => TIMES[key].needsMore);
    return scope.tasks.flatMap((task) => [mainFiles({ ...scope, task }), needsMore ? moreFile({ ...scope, task }) : []]).flat();
  }

  const choosesSeveral = (scope) => scope.tasks.length > 1 || isOn("several");

  function drawControls({ scope, times }) {
    const several = choosesSeveral(scope);
    const type = several ? "checkbox" : "radio";
    $$("[name=task]").forEach((card, index) => {
      if (card.type !== type) card.type = type;
      card.disabled = several && !areAlike(study.tasks[index], scope.task);
    });
    $("#rank-by").hidden = scope.tasks.length < 2;
    pick(scope.problems, "sort", SORT_KEYS);
    pick(scope.problems, "time", Object.values(TIMES).map(({ cost }) => cost), null);
    showState(scope, {
      task: scope.tasks.map(({ name }) => name), several: Number(several), rank_by: scope.rankBy,
      reference: Number(scope.reference), time: times[0].cost,
    });
  }

  function drawSelection() {
    if (shownState !== `${state}`) $("#details").close(); // it described the previous view
    shownState = `${state}`;
    const scope = readScope({ wide: true });
    if (!hasData(scope, neededFiles(scope))) return;
    const moved = choice?.scope.task !== scope.task;
    choice = choose(scope, state);
    const { line, parts } = answer(choice);
    drawControls(choice);
    drawLimits(choice);
    fill($("#answer"), parts);
    $("#glance").textContent = line;
    drawTable(choice);
    fill($("#left-out"), leftOut(choice));
    $(".glossary .angle").textContent = threshold(scope);
    $("#about-tuned").hidden = !choice.fitting.some((row) => row.held_out);
    $("#not-ruled-out").hidden = scope.tasks.length > 1;
    if (moved && !choosesSeveral(scope)) revealCard();
    $("#answer").ariaBusy = ready(choice.errorFiles, drawSelection) ? null : "true";
  }

  function alongWith(key, value) {
    const { task } = readScope();
    if (key === "platform") return { watts: null };
    if (key === "time") return choice && timeChange(choice, value);
    if (key === "reference") return { estimator: null };
    if (key === "estimator") return { reference: null };
    if (key === "several") return !value.length && { task: task.name, rank_by: null };
    return key === "task" && Array.isArray(value) && { several: 1, task: value.length ? value : task.name };
  }

  setUpLimits();
  start(drawSelection, alongWith);
}
