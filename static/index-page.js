// The selection tool as a whole.
"use strict";

{
  const { answer } = Answer;
  const { choose } = Choice;
  const { $, fill } = Dom;
  const { fullName } = Labels;
  const { drawLimits, setUpLimits } = LimitControls;
  const { drawTable, leftOut } = Ranking;
  const { readScope, showState, start, state } = State;

  function drawSelection() {
    const choice = choose(readScope(), state);
    showState(choice.scope);
    drawLimits(choice);
    fill($("#answer"), answer(choice));
    drawTable(choice);
    $("#glance").textContent = choice.best.length ? `Best: ${fullName(choice.best[0])}` : $("#count").textContent;
    $("#glance").hidden = !choice.limits.length && !choice.filtered;
    fill($("#left-out"), leftOut(choice));
    $(".glossary .angle").textContent = `${choice.scope.angle}°`;
  }

  setUpLimits();
  new IntersectionObserver((entries) => $("#glance").classList.toggle("needed", !entries.at(-1).isIntersecting)).observe($("#answer"));
  start(drawSelection, { platform: ["watts"] });
  $(".cards").scrollLeft = $(".card:has(:checked)").offsetLeft - $(".card").offsetLeft;
}
