// The example viewer: which pair and configurations are shown, and their figures.
"use strict";

{
  const { $, $$, el, fill, numberCell, say, small, table, tag, tile } = Dom;
  const { capitalised, figure, plural, sentence, whole } = Format;
  const { STATES, fullName, markedName, nameWithState, taskName, threshold } = Labels;
  const { lens } = Lens;
  const { least } = Lists;
  const { load, loaded } = Loader;
  const { loadImage, moveLens, setScene, setUpCanvas, unpack } = PairCanvas;
  const { hasData, pageLink, readScope, showState, start, state, update } = State;
  const { byAccuracy, configurations, errorOf, goalOf, mainFiles, moreFile, pairError, study } = Study;

  const LISTED_PAIRS = 1000;
  const PARTS = { rotation_error: "Rotation", translation_error: "Direction" };
  const pictured = study.tasks.find((task) => task.pictures === "shown");
  let viewerDrawn = 0;
  let shown = {}; // the task and pair on the canvases, and the pairs that the arrows step through

  function errorText(error, { task }) {
    return error === Infinity ? `no ${goalOf({ task })}` : (error < 0.1 ? error.toFixed(3) : figure(error)) + task.kind.symbol;
  }

  /** The title and the column of each error of which a pair's error is the largest, if there are several. */
  const errorParts = ({ errors }) => Object.entries(PARTS).filter(([name]) => errors[name]).map(([name, title]) => [title, errors[name]]);

  function picturesNote(scope) {
    const { task } = scope;
    if (task.pictures === "shown") return [];
    return [
      task.pictures === "withheld"
        ? `${study.why_withheld} Its pairs have only their errors and counts here. `
        : "This task's images were not on the machine that built the site. ",
      pictured && ["To see matches on pictures, open ", el("a", { href: pageLink("examples", { ...scope, task: pictured }) }, taskName(pictured)), "."],
    ];
  }

  /** `shared` are pairs to offer beside the examples, because every configuration can be drawn on them. */
  function drawStrip(results, shared, scope, current) {
    const { angle } = scope;
    const button = (pair) => el("button", {
      type: "button", "data-pair": pair, "aria-pressed": String(pair === current), title: `Pair ${pair}`, onclick: () => update({ pair }),
    }, errorText(pairError(results, pair), scope));
    const group = (title, pairs) => pairs.length > 0 && el("div", { role: "group", "aria-label": title },
      el("p", null, title), el("div", { class: "buttons" }, pairs.map(button)));
    const examples = (title, succeeded) => {
      const belongs = (pair) => pairError(results, pair) <= angle === succeeded;
      const count = results.matches.filter((_, pair) => belongs(pair)).length;
      return group(`${title}: ${count} of ${plural(results.matches.length, "pair")}`, results.examples[angle].filter(belongs));
    };
    refill($("#strip"), examples(`Within ${threshold(scope)}`, true), examples("Failed", false), group("Kept for comparing", shared));
  }

  /** Keeps the keyboard's place and the scroll position when pair buttons are replaced. */
  function refill(box, ...content) {
    const focused = box.contains(document.activeElement) && document.activeElement.dataset.pair;
    const scrolled = $(".scroller", box)?.scrollTop;
    fill(box, content);
    if (scrolled) $(".scroller", box).scrollTop = scrolled;
    if (focused) $(`[data-pair="${focused}"]`, box)?.focus({ preventScroll: true });
  }

  function drawPairList(data, results, second, current, scope) {
    const labelled = data.pairs.some(([, , label]) => label);
    const open = (pair) => {
      update({ pair });
      $("#strip").scrollIntoView({ block: "nearest" });
    };
    const rows = data.pairs.slice(0, LISTED_PAIRS).map(([, , label], pair) => el("tr", { "aria-current": pair === current && "true" },
      el("th", { scope: "row" }, el("button", { type: "button", class: "link", "data-pair": pair, onclick: () => open(pair) }, `Pair ${pair}`)),
      labelled && numberCell(label),
      [pairError(results, pair), ...errorParts(results).map(([, errors]) => errorOf(errors, pair))].map((error) => numberCell(errorText(error, scope))),
      [results.matches, results.correct].map((counts) => numberCell(whole(counts[pair]))),
      second && numberCell(errorText(pairError(second, pair), scope))));
    const error = capitalised(scope.task.kind.error);
    const headings = ["Pair", labelled && "Label", error, ...errorParts(results).map(([title]) => title), "Matches", "Correct", second && `${error} of the other`];
    refill($("#all-pairs > div"),
      table("All pairs", headings.filter(Boolean), rows),
      data.pairs.length > LISTED_PAIRS && el("p", { class: "hint" }, `These are the first ${whole(LISTED_PAIRS)}. The downloads have all.`));
  }

  /** What to draw of one configuration, if anything, and a note on what is missing from it. */
  async function loadScene(data, results, pair, task) {
    if (!results?.points) return {};
    const views = data.pairs[pair].slice(0, 2).map((view) => data.views[view]);
    const [kept, ...images] = await Promise.all([results.drawn.includes(pair) ? load(results.points).catch(() => null) : {}, ...views.map(([, , address]) => loadImage(address))]);
    const points = kept?.[pair] && { green: unpack(kept[pair].green), red: unpack(kept[pair].red) };
    const notes = [
      !kept && "The correspondences did not load. Reload the page to try again.",
      kept && !points && (data.whole
        ? "The study did not keep this configuration's correspondences for this pair. The figures are complete."
        : "To keep the site small, a configuration has correspondences only for its own examples and the pairs kept for comparing. The figures are complete."),
      views.some(([, , address], side) => address && !images[side]) && "A picture did not load. Reload the page to try again.",
      points && task.pictures === "shown" && views.some(([, , address]) => !address) && "A picture of this pair was not on the machine that built the site.",
    ];
    const scene = points || images.some(Boolean) ? { sizes: views, images, points, hidden: state.getAll("hide") } : null;
    return { scene, note: notes.filter(Boolean).join(" ") };
  }

  function drawStage(stage, row, results, pair, scene, scope) {
    stage.hidden = !row;
    setScene($("canvas", stage), scene);
    if (!row) return;
    fill($("h3", stage), markedName(row));
    const [matches, correct, dropped, error] = [results.matches[pair], results.correct[pair], results.dropped[pair], pairError(results, pair)];
    $("canvas", stage).ariaLabel = `Pair ${pair} by ${fullName(row)}: ${correct} green and ${matches - correct} red correspondences`;
    fill($(".tiles", stage),
      tile(capitalised(scope.task.kind.error), errorText(error, scope), error <= scope.angle ? `within ${threshold(scope)}` : "failed"),
      errorParts(results).map(([title, errors]) => tile(title, errorText(errorOf(errors, pair), scope), "error")),
      tile("Matches", whole(matches), `${whole(results.inliers[pair])} inliers${dropped ? `, ${dropped} dropped` : ""}`),
      tile("Correct", whole(correct), `${whole(matches - correct)} wrong`));
  }

  /** The configuration that the address names under `key`. If it has no result, the reason goes to the scope's problems. */
  function named(key, all, scope) {
    const row = all.find(({ id }) => id === state.get(key));
    if (row?.auc != null || !state.get(key)) return row;
    const [status, reason] = [row?.accuracy.status ?? "not_measured", row?.accuracy.reason];
    scope.problems.push(row ? `${fullName(row)} has no result here. ${sentence(STATES[status])} ${sentence(reason ?? "")}` : `This task has no configuration “${state.get(key)}”.`);
  }

  /** The pair that the address names, or else the first that the most configurations can be drawn on. */
  function chosenPair(data, offered, scope) {
    const text = state.get("pair");
    if (/^\d+$/.test(text) && data.pairs[Number(text)]) return Number(text);
    if (text) scope.problems.push(`This task has no pair “${text}”: its pairs are 0 to ${data.pairs.length - 1}.`);
    return least(offered, (pair) => -Object.values(data.scores).filter(({ drawn }) => drawn.includes(pair)).length);
  }

  /** `lacks(row)` tells whether a row has no correspondences for the pair that is shown. */
  function drawControls(scope, scored, rows, lacks = () => false) {
    const options = () => scored.map((row) => el("option", { value: row.id }, nameWithState(row), lacks(row) && " (not kept for this pair)"));
    fill($("[name=show]"), options());
    fill($("[name=beside]"), el("option", { value: "" }, "Nothing"), options());
    showState(scope, { show: rows[0]?.id ?? "", beside: rows[1]?.id ?? "" });
  }

  async function drawViewer() {
    const turn = ++viewerDrawn;
    const scope = readScope({ defaultTask: pictured });
    if (!hasData(scope, [...mainFiles(scope), moreFile(scope)])) return;
    const { task, angle } = scope;
    const all = configurations(scope);
    const scored = all.filter((row) => row.auc != null).sort(byAccuracy);
    const rows = [named("show", all, scope) ?? scored[0], named("beside", all, scope)];
    if (!scored.length) scope.problems.push("Accuracy is not measured for this task with this estimator, so there are no examples.");
    drawControls(scope, scored, rows);
    say($("#no-pictures"), picturesNote(scope));
    $("#viewer").hidden = !scored.length || !loaded.has(task.file); // another task's drawing must not stand in for it
    if (!scored.length) return;

    const data = await load(task.file);
    const results = rows.map((row) => row && data.scores[row.scores]);
    const examples = [...results[0].examples[angle], ...data.shared.filter((pair) => !results[0].examples[angle].includes(pair))];
    const pair = chosenPair(data, examples, scope);
    const stages = await Promise.all(results.map((own) => loadScene(data, own, pair, task)));
    if (turn !== viewerDrawn) return;

    const moved = shown.task !== task || shown.pair !== pair;
    if (shown.task !== task) $("#all-pairs").open = task.pictures === "withheld";
    shown = { task, pair, examples };
    $("#viewer").hidden = false;
    drawControls(scope, scored, rows, ({ scores }) => Boolean(data.scores[scores].points) && !data.scores[scores].drawn.includes(pair));
    drawStrip(results[0], data.shared, scope, pair);
    drawPairList(data, results[0], results[1], pair, scope);
    fill($("#pair-title"), `Pair ${pair} `, small(data.pairs[pair][2]), " ", task.rendered && tag("Rendered"));
    $("#drawing-tools").hidden = $("#keys").hidden = !stages.some(({ scene }) => scene);
    $$(".stage").forEach((stage, side) => {
      drawStage(stage, rows[side], results[side], pair, stages[side].scene, scope);
      say($(".hint", stage), stages[side].note);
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
  // Another task has other pairs, and any other change keeps the pair that is shown.
  start(drawViewer, (key) => ({ pair: key === "task" ? null : shown.pair }));
}
