// How to measure a configuration again, starting from a fresh clone, and how to use it in a program.
"use strict";

const Commands = (() => {
  const { el } = Dom;
  const { listed } = Format;
  const { distinct } = Lists;
  const { study } = Study;

  const DEMO_STUDY = "matchbench-demo/study"; // where `matchbench demo` leaves the rendered tasks

  const shellWord = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const code = (text) => el("code", null, text);
  const given = (options) => Object.entries(options).filter(([, value]) => value);
  const flags = (options) => given(options).map(([key, value]) => `--${key} ${shellWord(String(value))}`);

  /** The row's precision and estimator, unless they go without saying. */
  const choices = ({ precision, estimator }) => [precision !== "native" && precision, estimator !== study.reference_estimator && estimator];

  const otherSizing = ({ sizing }) => sizing !== "longest" && sizing;

  function commands(row, { tasks, platform }) {
    const [precisions, estimator] = choices(row);
    const run = (task) => {
      const options = { tasks: task.name, matchers: row.matcher.spec, resolutions: row.resolution, precisions, estimator, device: platform.device };
      return ["matchbench run", task.rendered ? DEMO_STUDY : "study", ...flags(options), ...(row.quick ? ["--quick"] : [])].join(" ");
    };
    const download = ({ dataset, name, pairs, sizing }) => dataset && [
      "matchbench import dataset", dataset.name, ...flags({ study: "study", task: name, pairs: !dataset.whole && pairs, sizing: otherSizing({ sizing }) }),
    ].join(" ");
    return [tasks.some((task) => task.rendered) && "matchbench demo", ...tasks.map(download), ...tasks.map(run)].filter(Boolean).join("\n");
  }

  function program(row, { task, platform }) {
    const [precision, estimator] = choices(row);
    const options = given({ resolution: row.resolution, precision, estimator, device: platform.device, sizing: otherSizing(task) });
    const values = [JSON.stringify(row.matcher.spec), ...options.map(([key, value]) => `${key}=${JSON.stringify(value)}`)];
    return [
      "import matchbench",
      "",
      `pipeline = matchbench.load(${values.join(", ")})`,
      "points0, points1 = pipeline.match(image0, image1)  # RGB arrays",
      ...(task.kind.name === "pose" ? ["T_0to1 = pipeline.pose(image0, image1, K).T_0to1  # K: 3 x 3 intrinsics"] : []),
    ].join("\n");
  }

  /** Null for a matcher that cannot be deployed. */
  function deployCommand({ matcher, family, resolution, precision, estimator }, { task }) {
    const options = { resolution, precision: precision !== "native" && precision, estimator, sizing: otherSizing(task) };
    return family.deploys ? ["matchbench deploy", shellWord(matcher.spec), ...flags(options), "-o deployed"].join(" ") : null;
  }

  /** What the commands need, as the items of a list. */
  function prerequisites({ matcher, estimator }, { tasks, platform }) {
    const extras = distinct([...matcher.extras, estimator.startsWith("poselib") ? "poselib" : null]);
    const importing = ({ name, title, origins, kind, sizing }) => [
      `The images and ${kind.name === "pose" ? "poses" : "references"} of “${title}”, which this site cannot give you.${origins.length ? ` They came from ${listed(origins)}.` : ""} Import them first: `,
      code(`matchbench import FORMAT SOURCE --study study ${flags({ task: name, sizing: otherSizing({ sizing }) }).join(" ")}`),
    ];
    const downloading = ({ title, dataset }) => `“${title}”, which the import downloads: ${dataset.size}. Terms: ${dataset.terms}.`;
    return [
      ["A clone of matchbench, installed with ", code(`pip install -e ${extras.length ? `".[${extras}]"` : "."}`), platform.device === "cpu" ? "." : ", and an NVIDIA GPU."],
      !matcher.builtin && ["The matcher's own code, ", code(matcher.spec), ", which this site does not hold."],
      ...tasks.filter((task) => !task.rendered).map((task) => (task.dataset ? downloading(task) : importing(task))),
    ].filter(Boolean).map((item) => el("li", null, item));
  }

  return { commands, deployCommand, prerequisites, program };
})();
