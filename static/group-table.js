// Accuracy on each group of a task's pairs.
"use strict";

const GroupTable = (() => {
  const { bestOfEachFamily } = Charts;
  const { el, small, table } = Dom;
  const { capitalised, plural } = Format;
  const { dot, sizing, threshold, tunedTag, withEstimator } = Labels;
  const { explains, heatCell, rowHeading } = ResultTables;
  const { isVariant } = Study;

  const TITLES = { label: "Label", rotation: "Rotation between the views" };

  function groupTable(by, { groups, scores }, rows, scope) {
    const heading = (row) => el("span", { class: "folds" },
      dot(row.family), row.family.title, tunedTag(row), small(sizing(row), !scope.estimator && withEstimator(row), isVariant(row) && el("span", { title: row.matcher.title }, ", a variant")));
    const cell = (row, group) => {
      const [auc, low, high] = scores[row.scores][scope.angle][group];
      return heatCell(auc, "", " ", small(high - low < 100 ? `${Math.round(low)} to ${Math.round(high)}` : "too few pairs"));
    };
    return table(`AUC by ${by}`, [TITLES[by] ?? capitalised(by), ...rows.map(heading)], groups.map(([name, pairs], group) => (
      el("tr", null, rowHeading(name, " ", small(plural(pairs, "pair"))), rows.map((row) => cell(row, group))))));
  }

  /** Nothing for a task whose pairs are all of one group. */
  function groupTables(scored, groupings, resolution, scope) {
    const tables = Object.entries(groupings).flatMap(([by, grouping]) => {
      const rows = bestOfEachFamily(scored.filter((row) => row.scores in grouping.scores), resolution).sort((a, b) => b.auc - a.auc);
      return rows.length ? groupTable(by, grouping, rows, scope) : [];
    });
    const which = resolution ? `at ${resolution} px` : "at the resolution that is its best on the whole task";
    return tables.length > 0 && [explains(`Each matcher's AUC at ${threshold(scope)} and its 95% interval, ${which}.`), tables];
  }

  return { groupTables };
})();
