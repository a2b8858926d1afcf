// The answer, in words.
"use strict";

const Answer = (() => {
  const { FILTERS, LIMITS, relaxations } = Choice;
  const { showDetails } = Details;
  const { el, small, tile } = Dom;
  const { amount, listed, percent, plural, sentence } = Format;
  const { borrowedAccuracy, fullName, scopeName, scopesOf } = Labels;
  const { clearKeys } = LimitControls;
  const { least } = Lists;
  const { pageLink, update } = State;
  const { COSTS } = Study;

  const WORKING_AUC = 10;
  const works = (row) => row.auc >= WORKING_AUC;
  const strong = (...content) => el("strong", null, content);
  const headline = (...content) => el("p", { class: "headline" }, content);
  const aside = (...content) => el("p", { class: "aside" }, content);

  function answer(choice) {
    const { fitting, scope } = choice;
    if (!fitting.length) return nothingFits(choice);
    const top = fitting[0];
    if (top.auc == null) return withoutAccuracy(choice);
    if (!works(top)) return nothingWorks(choice);
    const memory = top.total_memory_gib != null ? `${amount(top.total_memory_gib, "GiB")} in total` : top.memory_gib != null && amount(top.memory_gib, "GiB");
    const costs = [top.runtime_ms != null && amount(top.runtime_ms, "ms"), memory].filter(Boolean);
    const tied = choice.best.length > 1 ? ` (tied with ${plural(choice.best.length - 1, "other")})` : "";
    return [
      headline(
        strong(fullName(top)), ` is the most accurate${choice.limits.length || choice.filtered ? " that fits" : ""}${tied}`,
        costs.length ? `, and takes ${listed(costs)} on ${platformName(scope.platform)}.` : `. Its cost on ${scope.platform.name} is not measured.`,
      ),
      answerTiles(choice, top),
      alternatives(choice),
      footnote(choice, top),
    ];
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

  /** Names the cheapest of those not shown to be worse than the best, by each cost that was measured. */
  function alternatives(choice) {
    const { fitting, contenders } = choice;
    const top = fitting[0];
    const scored = fitting.filter((row) => row.auc != null).length;
    if (contenders.length < 2) return scored > 1 && aside(`It is clearly ahead of every other that fits${scored < fitting.length ? " and has its accuracy measured" : ""}.`);
    const others = `With ${plural(choice.scope.task.pairs, "pair")}, it is not clearly ahead of ${plural(contenders.length - 1, "other")}. `;
    const words = { runtime_ms: "The fastest", memory_gib: "The smallest in memory", energy_j: "The lowest in energy" };
    const named = [top];
    const cheapest = Object.entries(COSTS).flatMap(([cost, { unit }]) => {
      const row = least(contenders, (candidate) => candidate[cost]);
      if (!row || (cost !== "runtime_ms" && scopesOf(contenders, cost).length > 1)) return []; // unlike scopes make no ranking
      const among = contenders.every((candidate) => candidate[cost] != null) ? "of these" : "of those measured";
      if (row === top && cost === "runtime_ms") return `It is also the fastest ${among}. `;
      if (named.includes(row)) return [];
      named.push(row);
      return [`${words[cost]} ${among} is `, strong(fullName(row)), `, with AUC ${percent(row.auc)} for ${amount(row[cost], unit)}. `];
    });
    return aside(others, cheapest);
  }

  function footnote(choice, row) {
    const { scope } = choice;
    const notes = [
      row.quick && "These costs are from a quick measurement.",
      row.resources.warnings,
      row.resources.device === "cpu" && scope.platform.device !== "cpu" && "It ran on this platform's CPU.",
      borrowedAccuracy([row], scope.platform),
      scope.task.rendered && "This task's scenes are rendered.",
      row.matcher.commercial === false && `The licence of ${row.matcher.title} does not allow commercial use.`,
    ].filter(Boolean);
    return el("div", { class: "footnote" },
      el("div", { class: "buttons" },
        el("button", { type: "button", onclick: () => showDetails(row, scope) }, "Details and command"),
        row.auc != null && el("a", { href: pageLink("examples", scope, { show: row.id }) }, "See its matches")),
      small(notes.join(" ")),
    );
  }

  function withoutAccuracy(choice) {
    const fastest = least(choice.fitting, (row) => row.runtime_ms) ?? choice.fitting[0];
    return [
      headline("Accuracy is not measured for what fits, so there is no best. The fastest is ", strong(fullName(fastest)), `, on ${platformName(choice.scope.platform)}.`),
      answerTiles(choice, fastest),
      footnote(choice, fastest),
    ];
  }

  function nothingWorks(choice) {
    const top = choice.fitting[0];
    const anywhere = choice.all.some(works);
    return [
      headline(strong(anywhere ? "Nothing that fits really works on this task." : "Nothing measured really works on this task.")),
      aside(top.auc > 0
        ? `The best, ${fullName(top)}, has an AUC of ${percent(top.auc)} out of 100, with ${Math.round(top.success)}% of pairs within ${choice.scope.angle}°.`
        : `No configuration that fits gets any pair within ${choice.scope.angle}°.`),
      anywhere && advice(choice, relaxations(choice, choice.runnable.filter(works))),
    ];
  }

  function nothingFits(choice) {
    const { scope, all } = choice;
    if (!all.some((row) => row.status === "ok")) {
      return headline(strong(all.length ? `Nothing has a result for this task on ${scope.platform.name}.` : "Nothing is measured on this task yet."));
    }
    // The nearest way in may lead to a configuration that does not work, so the nearest that does is offered too.
    const nearest = relaxations(choice, choice.runnable);
    const working = nearest.some(({ row }) => works(row)) ? [] : relaxations(choice, choice.runnable.filter(works));
    return [headline(strong(`Nothing fits these ${choice.runnable.length ? "limits" : "filters"}.`)), advice(choice, [...nearest, ...working])];
  }

  /** A button for each way to relax the limits, or else one that clears the filters. */
  function advice(choice, ways) {
    const offer = (label, onclick, note) => aside(el("button", { type: "button", onclick }, label), " ", note);
    if (!ways.length) return choice.filtered && offer("Clear the filters", () => clearKeys(FILTERS));
    return ways.map(({ row, changes }) => {
      const steps = Object.entries(changes).map(([key, most]) => {
        const { name, unit } = LIMITS[key];
        return most == null ? `remove the ${name} limit (not measured)` : `raise ${name} to ${most}\u00a0${unit}`;
      });
      const note = ["to let in ", strong(fullName(row)), row.auc == null ? "." : `, with AUC ${percent(row.auc)}.`];
      return offer(sentence(listed(steps)).slice(0, -1), () => update(changes), note);
    });
  }

  return { answer };
})();
