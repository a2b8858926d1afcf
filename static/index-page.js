// The selection tool as a whole.
"use strict";

{
  const { answer } = Answer;
  const { choose } = Choice;
  const { $, fill } = Dom;
  const { drawLimits, setUpLimits } = LimitControls;
  const { SORT_KEYS, drawTable, leftOut } = Ranking;
  const { pick, readScope, showState, start, state } = State;

  let shownTask;

  function revealCard() {
    const [strip, card] = [$(".cards"), $(".card:has(:checked)")];
    const [outer, inner] = [strip, card].map((element) => element.getBoundingClientRect());
    if (inner.left < outer.left || inner.right > outer.right) strip.scrollLeft = card.offsetLeft - $(".card").offsetLeft;
  }

  function drawSelection() {
    const choice = choose(readScope(), state);
    const { line, parts } = answer(choice);
    pick(choice.scope.problems, "sort", SORT_KEYS);
    showState(choice.scope);
    drawLimits(choice);
    fill($("#answer"), parts);
    $("#glance").textContent = line;
    drawTable(choice);
    fill($("#left-out"), leftOut(choice));
    $(".glossary .angle").textContent = `${choice.scope.angle}°`;
    $("#details").close(); // it described the previous view
    if (shownTask !== choice.scope.task) revealCard();
    shownTask = choice.scope.task;
  }

  setUpLimits();
  start(drawSelection, (key) => key === "platform" && { watts: null });
}
