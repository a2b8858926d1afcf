// The answer, in words.
"use strict";

const Answer = (() => {
  const { relaxations, works } = Choice;
  const { matchesLink, showDetails } = Details;
  const { el, fill, small, tile } = Dom;
  const { listed, percent, plural, sentence, signed } = Format;
  const { borrowedAccuracy, fullName, scopeName, scopesOf, taskName } = Labels;
  const { NO_FILTERS, typedChange } = Limits;
  const { least } = Lists;
  const { update } = State;
  const { COSTS, margin, study } = Study;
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
    return { line, parts: [el("p", { class: "subject" }, taskName(choice.scope.task)), parts, disturbedRivals(choice)] };
  }

  function recommendation(choice) {
    const { fitting: [top], scope } = choice;
    const costs = costsInWords(choice, top);
    const tied = choice.best.length > 1 ? ` (tied with ${plural(choice.best.length - 1, "other")})` : "";
    const parts = [
      headline(
        strong(fullName(top)), ` is the most accurate${choice.limits.length || choice.filtered ? " that fits" : ""}${tied}`,
        costs.length ? `, and takes ${listed(costs)} on ${platformName(scope.platform)}.` : `. Its cost on ${scope.platform.name} is not measured.`,
      ),
      answerTiles(choice, top),
      costs.length ? alternatives(choice) : bestWithCosts(choice),
      footnote(choice, top),
    ];
    return { line: `Best: ${fullName(top)}, AUC ${percent(top.auc)}`, parts };
  }

  /** The runtime, every figure on which there is a limit, and a figure of memory in any case. */
  function costsInWords(choice, row) {
    const limited = choice.limits.map(({ cost }) => cost);
    const hasTotal = row.total_memory_gib != null;
    const memory = limited.includes("memory_gib") || !hasTotal;
    const total = limited.includes("total_memory_gib") || !memory;
    return [
      row.runtime_ms != null && amount(row.runtime_ms, "ms"),
      memory && row.memory_gib != null && amount(row.memory_gib, "GiB") + (hasTotal ? ` of ${scopeName(row.resources.memory_scope)}` : ""),
      total && `${amount(row.total_memory_gib, "GiB")} in total`,
      limited.includes("energy_j") && (choice.watts ? "an estimated " : "") + amount(choice.value(row, "energy_j"), "J"),
    ].filter(Boolean);
  }

  function platformName({ name, hardware }) {
    return hardware ? `${name} (${hardware})` : name;
  }

  function answerTiles(choice, row) {
    const { angle } = choice.scope;
    const energy = choice.value(row, "energy_j");
    return el("dl", { class: "tiles" },
      row.auc != null && [
        tile(`Accuracy, AUC at ${angle}°`, [percent(row.auc), el("span", { class: "out-of" }, " of 100")], `95% interval ${Math.round(row.low)} to ${Math.round(row.high)}`),
        tile("Success", `${Math.round(row.success)}%`, `of pairs within ${angle}°`),
      ],
      row.runtime_ms != null && tile("Runtime", amount(row.runtime_ms, "ms"), row.estimator_ms == null ? "matching only" : `+ ${amount(row.estimator_ms, "ms")} for the pose`),
      row.memory_gib != null && tile("Memory", amount(row.memory_gib, "GiB"), `peak ${scopeName(row.resources.memory_scope)}`),
      row.total_memory_gib != null && tile("Total memory", amount(row.total_memory_gib, "GiB"), "CPU and GPU together"),
      energy != null && (choice.watts
        ? tile("Energy, estimated", `≈ ${amount(energy, "J")}`, `runtime × ${choice.watts} W`)
        : tile("Energy", amount(energy, "J"), row.resources.energy_scope)),
    );
  }

  /** Names the cheapest of the contenders, by each cost that was measured. */
  function alternatives(choice) {
    const { fitting: [top, ...rest], contenders, scope } = choice;
    if (contenders.length < 2) return noAlternative(choice, rest);
    const words = { runtime_ms: "The fastest", memory_gib: "The smallest in memory", energy_j: "The lowest in energy" };
    const named = [top];
    const cheapest = Object.entries(COSTS).flatMap(([cost, { unit }]) => {
      const row = least(contenders, (candidate) => candidate[cost]);
      if (!row || (cost !== "runtime_ms" && scopesOf(contenders, cost).length > 1)) return []; // unlike scopes make no ranking
      const among = contenders.every((candidate) => candidate[cost] != null) ? (contenders.length > 2 ? "of these" : "of the two") : "of those measured";
      if (row === top && cost === "runtime_ms") return `It is also the fastest ${among}. `;
      if (named.includes(row)) return [];
      named.push(row);
      return [`${words[cost]} ${among} is `, strong(fullName(row)), `: ${amount(row[cost], unit)} for AUC ${percent(row.auc)} `, difference(row, top, scope.angle), ". "];
    });
    const others = contenders.length === 2 ? "1 other is" : `${contenders.length - 1} others are`;
    return aside(`${others} within ${study.close_points} points and not shown to be worse. `, cheapest);
  }

  function difference(row, top, angle) {
    const [gap, interval] = [row.auc - top.auc, el("span")];
    margin(row, top, angle).then((half) => (
      fill(interval, `, 95% interval ${signed(Math.max(-100, gap - half), 1)} to ${signed(Math.min(100, gap + half), 1)}`)));
    return [`(${signed(gap, 1)} points`, interval, ")"];
  }

  function noAlternative(choice, rest) {
    const scored = rest.filter((row) => row.auc != null);
    const others = `that fits${scored.length < rest.length ? " and has its accuracy measured" : ""}`;
    if (!scored.length) return null;
    if (scored.every(choice.shownWorse)) return aside(`It is clearly ahead of every other ${others}.`);
    if (choice.fitting[0].auc - scored[0].auc > study.close_points) return aside(`No other ${others} is within ${study.close_points} points of it.`);
    return aside(`Those within ${study.close_points} points of it are shown to be worse, or have an AUC under ${study.working_auc}.`);
  }

  /** For a winner whose accuracy comes from another platform, and that was never run on this one. */
  function bestWithCosts(choice) {
    const row = choice.fitting.find((candidate) => works(candidate) && candidate.runtime_ms != null);
    return row && aside("The most accurate that was measured there is ", strong(fullName(row)), `: ${amount(row.runtime_ms, "ms")} for AUC ${percent(row.auc)}.`);
  }

  /** Names the best row that a limit left out on a disturbed figure, if it would change the answer. */
  function disturbedRivals({ disturbed, fitting }) {
    const [row, ...more] = disturbed.filter((rival) => !fitting.length || rival.auc > fitting[0].auc);
    return row && el("p", { class: "notice warning" },
      strong(fullName(row)), row.auc != null && `, with AUC ${percent(row.auc)},`, " misses a limit on a figure that was disturbed, and may really fit. ",
      row.resources.warnings, more.length > 0 && ` So may ${plural(more.length, "other")}, listed below.`);
  }

  function footnote(choice, row) {
    const { scope } = choice;
    const notes = [
      row.quick && "These costs are from a quick measurement.",
      row.warnings,
      row.resources.device === "cpu" && scope.platform.device !== "cpu" && "It ran on this platform's CPU.",
      borrowedAccuracy([row], scope.platform),
      scope.task.rendered && "This task's scenes are rendered.",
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
    const fastest = least(choice.fitting, (row) => row.runtime_ms) ?? choice.fitting[0];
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
      anywhere ? "Nothing that fits really works on this task." : "Nothing measured really works on this task.",
      aside(top.auc > 0
        ? `The best, ${fullName(top)}, has an AUC of ${percent(top.auc)} out of 100, with ${Math.round(top.success)}% of pairs within ${choice.scope.angle}°.`
        : `No configuration that fits gets any pair within ${choice.scope.angle}°.`),
      Boolean(top.accuracy.warnings) && aside(`${fullName(top)}: ${top.accuracy.warnings}`),
      anywhere && advice(choice, relaxations(choice, choice.runnable.filter(works))),
    );
  }

  function nothingFits(choice) {
    const { scope, all } = choice;
    if (!all.some((row) => row.status === "ok")) {
      return verdict(all.length ? `Nothing has a result for this task on ${scope.platform.name}.` : "Nothing is measured on this task yet.");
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
      return offer(sentence(listed(words)).slice(0, -1), Object.assign({}, ...changes), note);
    });
  }

  return { answer };
})();
