// The example viewer: which pair and configurations are shown, and their figures.
"use strict";

{
  const { $, $$, el, fill, numberCell, say, small, table, tag, tile } = Dom;
  const { WHOLE, figure, plural } = Format;
  const { fullName, rowName, taskName } = Labels;
  const { load } = Loader;
  const { lens, loadImage, moveLens, setScene, setUpCanvas, unpack } = PairCanvas;
  const { pageLink, readScope, showState, start, state, update } = State;
  const { byAccuracy, configurations, poseError, study } = Study;

  const LISTED_PAIRS = 1000;
  let viewerDrawn = 0;
  let shown = {}; // the task and pair on the canvases, and the pairs that the arrows step through

  const degrees = (error) => (error == null || error === Infinity ? "no pose" : `${error < 0.1 ? error.toFixed(3) : figure(error)}°`);

  function picturesNote(scope) {
    const { task } = scope;
    if (task.pictures === "shown") return [];
    const other = study.tasks.find((candidate) => candidate.pictures === "shown");
    return [
      task.pictures === "withheld"
        ? "This task's pictures and correspondences are withheld, so its pairs have only their errors and counts here. "
        : "This task's images were not on the machine that built the site. ",
      other && ["To see matches on pictures, open ", el("a", { href: pageLink("examples", { ...scope, task: other }) }, taskName(other)), "."],
    ];
  }

  function drawStrip(results, angle, current) {
    const group = (title, succeeded) => {
      const belongs = (pair) => poseError(results, pair) <= angle === succeeded;
      const count = results.matches.filter((_, pair) => belongs(pair)).length;
      const button = (pair) => el("button", {
        type: "button", "data-pair": pair, "aria-pressed": String(pair === current), title: `Pair ${pair}`, onclick: () => update({ pair }),
      }, degrees(poseError(results, pair)));
      return count > 0 && el("div", { role: "group", "aria-label": title },
        el("p", null, `${title}: ${count} of ${plural(results.matches.length, "pair")}`),
        el("div", { class: "buttons" }, results.examples[angle].filter(belongs).map(button)));
    };
    refill($("#strip"), group(`Within ${angle}°`, true), group("Failed", false));
  }

  /** Keeps the keyboard's place and the scroll position when pair buttons are replaced. */
  function refill(box, ...content) {
    const focused = box.contains(document.activeElement) && document.activeElement.dataset.pair;
    const scrolled = $(".scroller", box)?.scrollTop;
    fill(box, content);
    if (scrolled) $(".scroller", box).scrollTop = scrolled;
    if (focused) $(`[data-pair="${focused}"]`, box)?.focus({ preventScroll: true });
  }

  function drawPairList(data, results, second, current) {
    const labelled = data.pairs.some(([, , label]) => label);
    const open = (pair) => {
      update({ pair });
      $("#strip").scrollIntoView({ block: "nearest" });
    };
    const rows = data.pairs.slice(0, LISTED_PAIRS).map(([, , label], pair) => el("tr", { "aria-current": pair === current && "true" },
      el("th", { scope: "row" }, el("button", { type: "button", class: "link", "data-pair": pair, onclick: () => open(pair) }, `Pair ${pair}`)),
      labelled && numberCell(label),
      [poseError(results, pair), results.rotation[pair], results.translation[pair]].map((error) => numberCell(degrees(error))),
      [results.matches, results.correct].map((counts) => numberCell(WHOLE.format(counts[pair]))),
      second && numberCell(degrees(poseError(second, pair)))));
    const headings = ["Pair", labelled && "Label", "Pose error", "Rotation", "Direction", "Matches", "Correct", second && "Pose error of the other"];
    refill($("#all-pairs > div"),
      table("All pairs", headings.filter(Boolean), rows),
      data.pairs.length > LISTED_PAIRS && el("p", { class: "hint" }, `These are the first ${WHOLE.format(LISTED_PAIRS)}. The downloads have all.`));
  }

  async function loadScene(data, results, pair) {
    if (!results?.points) return null;
    const views = data.pairs[pair].slice(0, 2).map((view) => data.views[view]);
    const [kept, ...images] = await Promise.all([load(results.points), ...views.map(([, , address]) => loadImage(address))]);
    const points = kept[pair] && { green: unpack(kept[pair].green), red: unpack(kept[pair].red) };
    return points || images.some(Boolean) ? { sizes: views, images, points, hidden: state.getAll("hide") } : null;
  }

  function stageNote(data, results, scene, task) {
    if (!results?.points) return "";
    if (!scene?.points) {
      return data.whole
        ? "The study did not keep this configuration's correspondences for this pair. The figures are complete."
        : "To keep the site small, this task has correspondences only for each configuration's own examples, and this pair is not one. The figures are complete.";
    }
    return task.pictures === "shown" && !scene.images.every(Boolean) ? "A picture of this pair was not on the machine that built the site." : "";
  }

  function drawStage(stage, row, results, pair, scene, angle) {
    stage.hidden = !row;
    setScene($("canvas", stage), scene);
    if (!row) return;
    fill($("h3", stage), rowName(row));
    const [matches, correct, dropped, error] = [results.matches[pair], results.correct[pair], results.dropped[pair], poseError(results, pair)];
    $("canvas", stage).ariaLabel = `Pair ${pair} by ${fullName(row)}: ${correct} green and ${matches - correct} red correspondences`;
    fill($(".tiles", stage),
      tile("Pose error", degrees(error), error <= angle ? `within ${angle}°` : "failed"),
      tile("Rotation", degrees(results.rotation[pair]), "error"),
      tile("Direction", degrees(results.translation[pair]), "error"),
      tile("Matches", WHOLE.format(matches), `${WHOLE.format(results.inliers[pair])} inliers${dropped ? `, ${dropped} dropped` : ""}`),
      tile("Correct", WHOLE.format(correct), `${WHOLE.format(matches - correct)} wrong`));
  }

  async function drawViewer() {
    const turn = ++viewerDrawn;
    const scope = readScope();
    const { task, angle } = scope;
    const scored = configurations(scope).filter((row) => row.auc != null).sort(byAccuracy);
    const rows = ["show", "beside"].map((key) => scored.find((row) => row.id === state.get(key)));
    if (!scored.length) scope.problems.push("Accuracy is not measured for this task with this estimator, so there are no examples.");
    else if (state.get("show") && !rows[0]) scope.problems.push(`“${state.get("show")}” has no result here, so this is the most accurate configuration.`);
    rows[0] ??= scored[0];
    const options = () => scored.map((row) => el("option", { value: row.id }, fullName(row)));
    fill($("[name=show]"), options());
    fill($("[name=beside]"), el("option", { value: "" }, "Nothing"), options());
    showState(scope, { show: rows[0]?.id ?? "", beside: rows[1]?.id ?? "" });
    say($("#no-pictures"), picturesNote(scope));
    $("#viewer").hidden = !scored.length;
    if (!scored.length) return;

    const data = await load(task.file);
    const results = rows.map((row) => row && data.scores[row.scores]);
    const examples = results[0].examples[angle];
    const pair = /^\d+$/.test(state.get("pair")) && data.pairs[Number(state.get("pair"))] ? Number(state.get("pair")) : examples[0];
    const pictures = await Promise.all(results.map((own) => loadScene(data, own, pair)));
    if (turn !== viewerDrawn) return;

    const moved = shown.task !== task || shown.pair !== pair;
    if (shown.task !== task) $("#all-pairs").open = task.pictures === "withheld";
    shown = { task, pair, examples };
    drawStrip(results[0], angle, pair);
    drawPairList(data, results[0], results[1], pair);
    fill($("#pair-title"), `Pair ${pair} `, small(data.pairs[pair][2]), " ", task.rendered && tag("Rendered"));
    $("#drawing-tools").hidden = $("#keys").hidden = !pictures.some(Boolean);
    $$(".stage").forEach((stage, side) => {
      drawStage(stage, rows[side], results[side], pair, pictures[side], angle);
      $(".hint", stage).textContent = stageNote(data, results[side], pictures[side], task);
    });
    moveLens(moved ? 1 : lens.zoom);
  }

  function step(by) {
    const { examples = [], pair } = shown;
    const from = examples.indexOf(state.has("pair") ? Number(state.get("pair")) : pair);
    update({ pair: examples.at(from < 0 ? 0 : (from + by) % examples.length) });
  }

  const toggle = (layer) => $(`[name=hide][value=${layer}]`).click();
  const KEYS = new Map(Object.entries({
    ArrowLeft: () => step(-1),
    ArrowRight: () => step(1),
    "+": () => moveLens(lens.zoom * 2),
    "=": () => moveLens(lens.zoom * 2),
    "-": () => moveLens(lens.zoom / 2),
    g: () => toggle("green"),
    r: () => toggle("red"),
    l: () => toggle("lines"),
  }));

  for (const [id, key] of Object.entries({ previous: "ArrowLeft", next: "ArrowRight", "zoom-in": "+", "zoom-out": "-" })) $(`#${id}`).onclick = KEYS.get(key);
  addEventListener("keydown", (event) => {
    const action = KEYS.get(event.key) ?? KEYS.get(event.key.toLowerCase());
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, [type=radio], .scroller")) return;
    event.preventDefault();
    action();
  });
  addEventListener("resize", () => moveLens(lens.zoom));
  $$("canvas").forEach(setUpCanvas);
  start(drawViewer, { task: ["pair"] });
}
