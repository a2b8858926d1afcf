// The answer, in words.
"use strict";

const Answer = (() => {
  const { relaxations, works } = Choice;
  const { interval } = Comparisons;
  const { matchesLink, showDetails } = Details;
  const { el, small, tile } = Dom;
  const { capitalised, listed, percent, plural, signed } = Format;
  const { aucName, borrowedAccuracy, estimatorName, fullName, scopeName, settingsOf, shortName, taskName, taskNames, threshold } = Labels;
  const { NO_FILTERS, TIMES, typedChange } = Limits;
  const { least } = Lists;
  const { update } = State;
  const { COSTS, configurations, goalOf, isVariant, partsOf, study } = Study;
  const { amount, quantity } = Units;

  const strong = (...content) => el("strong", null, content);
  const headline = (...content) => el("p", { class: "headline" }, content);
  const aside = (...content) => el("p", { class: "aside" }, content);
  const verdict = (line, ...more) => ({ line, parts: [headline(strong(line)), more] });

  /** The answer in full, and in a line for where the full one is out of view. */
  function answer(choice) {
    const top = choice.fitting[0];
    const words = !top ? nothingFits : top.auc == null ? withoutAccuracy : works(top) ? recommendation : nothingWorks;
    const { line, parts } = words(choice);
    return { line, parts: [el("p", { class: "subject" }, subject(choice.scope)), parts, disturbedRivals(choice), unprovenRival(choice)] };
  }

  function subject(scope) {
    return taskNames(scope.tasks) + (scope.tasks.length > 1 ? `, by the ${aucName(scope)} and the highest costs` : "");
  }

  const theseTasks = ({ tasks }) => (tasks.length > 1 ? "all these tasks" : "this task");
  const timeInWords = (row, { cost, words }) => row[cost] != null && `${amount(row[cost], "ms")} ${words}`;

  /** The measure of time that was asked for, or matching alone where the row lacks that. */
  const knownTime = (choice, row) => (row[choice.times[0].cost] == null ? TIMES.max_ms : choice.times[0]);

  function recommendation(choice) {
    const { fitting: [top], scope } = choice;
    const costs = costsInWords(choice, top);
    const tied = choice.best.size > 1 ? ` (tied with ${plural(choice.best.size - 1, "other")})` : "";
    const parts = [
      headline(
        strong(shortName(top)), ` is the most accurate${choice.limits.length || choice.filtered ? " that fits" : ""}${tied}`,
        costs.length ? `, and takes ${listed(costs)} on ${platformName(scope.platform)}.` : `. Its cost on ${scope.platform.name} is not measured.`,
      ),
      top.held_out && isVariant(top) && aside(`Its settings: ${settingsOf(top).replace(/^ \[(.*)\]$/, "$1")}.`),
      answerTiles(choice, top),
      heldOut(choice, top),
      gainOverReference(choice),
      costs.length ? alternatives(choice) : bestWithCosts(choice),
      footnote(choice, top),
    ];
    return { line: `Best: ${shortName(top)}, ${aucName(scope)} ${percent(top.auc)}${top.held_out ? ` (${percent(top.held_out.auc)} held out)` : ""}`, parts };
  }

  /** The time, every figure on which there is a limit, and a figure of memory in any case. */
  function costsInWords(choice, row) {
    const limited = choice.limits.map(({ cost }) => cost);
    const hasTotal = row.total_memory_gib != null;
    const memory = limited.includes("memory_gib") || !hasTotal;
    const total = limited.includes("total_memory_gib") || !memory;
    return [
      ...[knownTime(choice, row), ...choice.times.slice(1)].map((time) => timeInWords(row, time)),
      memory && row.memory_gib != null && amount(row.memory_gib, "GiB") + (hasTotal ? ` of ${scopeName(row.resources.memory_scope)}` : ""),
      total && `${amount(row.total_memory_gib, "GiB")} in total`,
      limited.includes("energy_j") && (choice.watts ? "an estimated " : "") + amount(choice.value(row, "energy_j"), "J"),
    ].filter(Boolean);
  }

  function platformName({ name, hardware }) {
    return hardware ? `${name} (${hardware})` : name;
  }

  function answerTiles(choice, row) {
    const angle = threshold(choice.scope);
    const energy = choice.value(row, "energy_j");
    const score = [percent(row.auc), el("span", { class: "out-of" }, " of 100")];
    const aucs = partsOf(row).map(({ auc }) => auc);
    const spread = `${percent(Math.min(...aucs))} to ${percent(Math.max(...aucs))} by task`;
    return el("dl", { class: "tiles" },
      row.auc != null && row.parts && tile(`Accuracy, ${aucName(choice.scope)} at ${angle}`, score, spread),
      row.auc != null && !row.parts && tile(`Accuracy, AUC at ${angle}`, score, `95% interval ${Math.round(row.low)} to ${Math.round(row.high)}`),
      row.held_out && tile("AUC, held out", percent(row.held_out.auc), "on pairs unseen in tuning"),
      row.auc != null && !row.parts && !row.held_out && tile("Success", `${Math.round(row.success)}%`, `of pairs within ${angle}`),
      row.runtime_ms != null && timeTile(row, knownTime(choice, row), goalOf(choice.scope)),
      row.memory_gib != null && tile("Memory", amount(row.memory_gib, "GiB"), `peak ${scopeName(row.resources.memory_scope)}`),
      row.total_memory_gib != null && tile("Total memory", amount(row.total_memory_gib, "GiB"), "CPU and GPU together"),
      energy != null && (choice.watts
        ? tile("Energy, estimated", `≈ ${amount(energy, "J")}`, `runtime × ${choice.watts} W`)
        : tile("Energy", amount(energy, "J"), row.resources.energy_scope)),
    );
  }

  function timeTile(row, { cost, name }, goal) {
    const [step, ms] = [goal === "pose" ? "pose" : "estimator", amount(row.pose_ms, "ms")];
    const notes = {
      total_ms: row.parts ? "on the slowest task" : `matching\u00a0${amount(row.runtime_ms, "ms")}, ${step}\u00a0${ms}`,
      runtime_ms: row.pose_ms == null ? `the ${step} was not timed` : `+ ${ms} for the ${step}`,
      frame_ms: `to a ${goal}`,
      p95_ms: `of the time to a ${goal}`,
    };
    return tile(capitalised(name), amount(row[cost], "ms"), notes[cost]);
  }

  /** A search flatters its winner, so only the held-out pairs can show that it is ahead. */
  function heldOut({ scope, fitting }, row) {
    if (!row.held_out) return null;
    const { auc, pairs, shares_images, reference, difference, low, high } = row.held_out;
    const tunedOn = row.parts ? taskNames(row.parts.filter((part) => part.held_out).map(({ task }) => task)) : "this task";
    const which = row.parts ? "the pairs held out there" : `the ${plural(pairs, "held-out pair")}`;
    const rival = difference != null && fitting.find((other) => other.reference && other.id === reference.join("/")); // one that does not fit is no rival
    const gap = rival && `${signed(difference, 1)} points, 95% interval ${signed(low, 1)} to ${signed(high, 1)}`;
    return el("p", { class: "aside", id: "held-out" },
      `It was tuned on ${tunedOn}, which flatters it. On ${which} its ${aucName(scope)} is ${percent(auc)}`,
      rival && [`, ${low > 0 ? "ahead of" : "not shown to be better than"} `, strong(fullName(rival)), `, the best reference row within the search's limits (${gap})`],
      ".", shares_images && " Those pairs share images with the others.");
  }

  function gainOverReference(choice) {
    const { fitting: [top], bestReference: row, scope } = choice;
    if (top.reference || scope.estimator) return null;
    if (row && top.held_out?.difference != null && top.held_out.reference.join("/") === row.id) return null; // `heldOut` has said it
    if (!row) return choice.all.some(({ reference }) => reference) && aside("Under the reference protocol, nothing with a measured accuracy fits.");
    const time = timeInWords(row, knownTime(choice, row));
    return el("p", { class: "aside", id: "gain" },
      `It gains ${percent(top.auc - row.auc)} points`, top.held_out ? " on all pairs" : choice.compared && ` (${intervalInWords(top, row)})`,
      " over the best that fits under the reference protocol, ", strong(fullName(row)), `: ${aucName(scope)} ${percent(row.auc)}${time ? `, ${time}` : ""}.`);
  }

  const intervalInWords = (row, other) => `95% interval ${interval(row, other).map((end) => signed(end, 1)).join(" to ")}`;

  /** Names the cheapest of the contenders, by each cost that was measured. */
  function alternatives(choice) {
    const { fitting: [top, ...rest], contenders, times: [time] } = choice;
    if (!choice.compared) return null;
    if (contenders.size < 2) return noAlternative(choice, rest);
    const words = { [time.cost]: "The fastest", memory_gib: "The smallest in memory", energy_j: "The lowest in energy" };
    const named = [top];
    const cheapest = choice.cheapest.flatMap(({ cost, row }) => {
      const among = [...contenders].every((candidate) => candidate[cost] != null) ? (contenders.size > 2 ? "of these" : "of the two") : "of those measured";
      if (row === top && cost === time.cost) return `The best is also the fastest ${among}. `;
      if (named.includes(row)) return [];
      named.push(row);
      const difference = `${signed(row.auc - top.auc, 1)} points, ${intervalInWords(row, top)}`;
      const tuned = row.held_out ? `; tuned here, with ${percent(row.held_out.auc)} on held-out pairs` : "";
      return [`${words[cost]} ${among} is `, strong(fullName(row)), `: ${amount(row[cost], COSTS[cost]?.unit ?? time.unit)} for AUC ${percent(row.auc)} (${difference}${tuned}). `];
    });
    const others = contenders.size === 2 ? "1 other is" : `${contenders.size - 1} others are`;
    return aside(`${others} within ${study.close_points} points and not shown to be worse. `, cheapest);
  }

  function noAlternative(choice, rest) {
    const scored = rest.filter((row) => row.auc != null);
    const others = `that fits${scored.length < rest.length ? " and has its accuracy measured" : ""}`;
    if (!scored.length) return null;
    if (scored.every(choice.shownWorse) && !choice.fitting[0].held_out) return aside(`The best is clearly ahead of every other ${others}.`);
    if (choice.fitting[0].auc - scored[0].auc > study.close_points) return aside(`No other ${others} is within ${study.close_points} points of the best.`);
    return aside(`Those within ${study.close_points} points of the best are shown to be worse, or have an AUC under ${study.working_auc}.`);
  }

  /** For a winner whose accuracy comes from another platform, and that was never run on this one. */
  function bestWithCosts(choice) {
    const row = choice.fitting.find((candidate) => works(candidate) && candidate.runtime_ms != null);
    return row && aside("The most accurate that was measured there is ", strong(fullName(row)), `: AUC ${percent(row.auc)}, ${timeInWords(row, knownTime(choice, row))}.`);
  }

  /** Names the best row that a limit left out on a disturbed figure, if it would change the answer. */
  function disturbedRivals({ disturbed, fitting }) {
    const [row, ...more] = disturbed.filter((rival) => !fitting.length || rival.auc > fitting[0].auc);
    return row && el("p", { class: "notice warning" },
      strong(fullName(row)), row.auc != null && `, with AUC ${percent(row.auc)},`, " misses a limit on a figure that was disturbed, and may really fit. ",
      row.warnings, more.length > 0 && ` So may ${plural(more.length, "other")}, listed below.`);
  }

  /** Names a more accurate row that was timed here, and lacks only a figure on which there is a limit. */
  function unprovenRival(choice) {
    const row = choice.fitting.length > 0 && choice.unproven.find((rival) => rival.runtime_ms != null && works(rival) && rival.auc > choice.fitting[0].auc);
    return row && el("p", { class: "notice" },
      strong(fullName(row)), `, with AUC ${percent(row.auc)}, is left out because its ${listed(choice.missed(row).map(({ name }) => name))} was not measured.`);
  }

  function footnote(choice, row) {
    const { scope } = choice;
    const notes = [
      row.quick && "These costs are from a quick measurement.",
      row.warnings,
      row.resources.device === "cpu" && scope.platform.device !== "cpu" && "It ran on this platform's CPU.",
      borrowedAccuracy([row], scope.platform),
      !row.parts && scope.task.rendered && "This task's scenes are rendered.",
      row.matcher.commercial === false && `The licence of ${row.matcher.title} does not allow commercial use.`,
    ].filter(Boolean);
    return el("div", { class: "footnote" },
      el("div", { class: "buttons" },
        el("button", { type: "button", onclick: () => showDetails(row, scope) }, "Details and command"),
        matchesLink(row, scope)),
      small(notes.join(" ")),
    );
  }

  function withoutAccuracy(choice) {
    const fastest = least(choice.fitting, (row) => row[choice.times[0].cost]) ?? least(choice.fitting, (row) => row.runtime_ms) ?? choice.fitting[0];
    const line = "Accuracy is not measured for what fits, so there is no best.";
    const parts = [
      headline(line, " The fastest is ", strong(fullName(fastest)), `, on ${platformName(choice.scope.platform)}.`),
      answerTiles(choice, fastest),
      footnote(choice, fastest),
    ];
    return { line, parts };
  }

  function nothingWorks(choice) {
    const top = choice.fitting[0];
    const anywhere = choice.all.some(works);
    return verdict(
      `Nothing ${anywhere || choice.scope.reference || choice.scope.estimator ? "that fits" : "measured"} really works on ${theseTasks(choice.scope)}.`,
      aside(top.parts
        ? `The best, ${fullName(top)}, has a ${aucName(choice.scope)} of ${percent(top.auc)} out of 100. Its hardest task is ${taskName(least(top.parts, ({ auc }) => auc).task)}.`
        : shortfall(top, threshold(choice.scope))),
      Boolean(top.accuracy.warnings) && aside(`${fullName(top)}: ${top.accuracy.warnings}`),
      anywhere && advice(choice, relaxations(choice, choice.runnable.filter(works))),
    );
  }

  function shortfall(top, angle) {
    if (!top.auc) return `No configuration that fits gets any pair within ${angle}.`;
    return `The best, ${fullName(top)}, has an AUC of ${percent(top.auc)} out of 100, with ${Math.round(top.success)}% of pairs within ${angle}.`;
  }

  function nothingFits(choice) {
    const { scope, all } = choice;
    if (!all.some((row) => row.status === "ok")) {
      if (all.length) return verdict(`Nothing has a result for ${theseTasks(scope)} on ${scope.platform.name}.`);
      const what = `${scope.reference ? "No reference row" : "Nothing"} is measured on ${theseTasks(scope)}`;
      return verdict(`${what}${scope.estimator ? ` with ${estimatorName(scope.estimator)}` : " yet"}.`);
    }
    // The nearest way in may lead to a configuration that does not work, so the nearest that does is offered too.
    const nearest = relaxations(choice, choice.runnable);
    const working = nearest.some(({ row }) => works(row)) ? [] : relaxations(choice, choice.runnable.filter(works));
    const unknown = choice.runnable.length > 0 && choice.unproven.length === choice.runnable.length;
    const cause = unknown ? ", as what they limit was not measured here" : "";
    return verdict(`Nothing fits these ${choice.runnable.length ? "limits" : "filters"}${cause}.`, advice(choice, [...nearest, ...working]));
  }

  /** A button for each way to relax the limits, or else one that clears the filters. */
  function advice(choice, ways) {
    const offer = (label, changes, note) => aside(el("button", { type: "button", onclick: () => update(changes) }, label), " ", note);
    if (!ways.length) return choice.filtered && offer("Clear the filters", NO_FILTERS);
    return ways.map(({ row, steps }) => {
      const words = steps.map(({ name, unit, needed }) => (needed == null ? `remove the ${name} limit (not measured)` : `raise ${name} to ${amount(needed, unit)}`));
      const changes = steps.map(({ key, unit, needed }) => typedChange(key, needed == null ? null : quantity(needed, unit)));
      const note = ["to let in ", strong(fullName(row)), row.auc == null ? "." : `, with AUC ${percent(row.auc)}.`];
      return offer(capitalised(listed(words)), Object.assign({}, ...changes), note);
    });
  }

  return { answer };
})();
