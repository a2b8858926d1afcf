// Paired comparisons of two configurations on one task, by the formulas of study/statistics.py.
"use strict";

const Comparisons = (() => {
  const { loaded } = Loader;
  const { study } = Study;

  const sharesOf = new WeakMap();

  /** What must be loaded before a row that has an AUC is compared. */
  const errorsFile = ({ comparison, member }) => comparison.files[Math.floor(member / comparison.per_file)];

  /** What each pair adds to a row's AUC, which is their mean. */
  function shares(row) {
    if (!sharesOf.has(row)) {
      const bytes = atob(loaded.get(errorsFile(row))[row.member % row.comparison.per_file]);
      const values = new Float64Array(bytes.length / 2);
      let [largest, holder] = [0, 0];
      for (let pair = 0; pair < values.length; pair++) {
        const error = (bytes.charCodeAt(2 * pair) + 256 * bytes.charCodeAt(2 * pair + 1) + 0.5) / study.steps_per_unit;
        if (error >= row.angle) continue;
        values[pair] = 100 * (1 - error / row.angle);
        if (error > largest) [largest, holder] = [error, pair];
      }
      values[holder] += (50 * largest) / row.angle; // from the protocol's trapezoids
      sharesOf.set(row, values);
    }
    return sharesOf.get(row);
  }

  /** Of the difference in AUC. It is never taken as less than what half a pair can change. */
  function standardError(row, other) {
    const [a, b] = [shares(row), shares(other)];
    let [sum, squares] = [0, 0];
    for (let pair = 0; pair < a.length; pair++) {
      sum += a[pair] - b[pair];
      squares += (a[pair] - b[pair]) ** 2;
    }
    const variance = (squares / a.length - (sum / a.length) ** 2) / a.length;
    return Math.sqrt(Math.max(variance, (50 / a.length) ** 2) / (1 - 1 / a.length));
  }

  /** Whether `other` is shown to be worse than `row`, allowing for all the comparisons of the task. */
  function beats(row, other) {
    const critical = row.comparison.critical[row.angle];
    return critical != null && row.auc - other.auc > critical * standardError(row, other);
  }

  /** Student's 95% interval for the AUC of `row` less that of `other`. Too few pairs allow any difference. */
  function interval(row, other) {
    const { student } = row.comparison;
    const [gap, half] = [row.auc - other.auc, student == null ? Infinity : student * standardError(row, other)];
    return [Math.max(-100, gap - half), Math.min(100, gap + half)];
  }

  return { beats, errorsFile, interval };
})();
