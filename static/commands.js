// How to measure a configuration again, starting from a fresh clone.
"use strict";

const Commands = (() => {
  const { el } = Dom;
  const { listed } = Format;
  const { distinct } = Lists;

  const DEMO_STUDY = "matchbench-demo/study"; // where `matchbench demo` leaves the rendered tasks

  const shellWord = (word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const code = (text) => el("code", null, text);

  function commands(row, { task, platform, estimator }) {
    const [name, threshold] = estimator.replace(/px$/, "").split("@");
    const options = {
      tasks: task.name,
      matchers: row.matcher.spec,
      resolutions: row.resolution,
      precisions: row.precision !== "native" && row.precision,
      estimator: name !== "opencv" && name,
      threshold,
      device: platform.device,
    };
    const words = Object.entries(options).filter(([, value]) => value).map(([key, value]) => `--${key} ${shellWord(String(value))}`);
    const run = ["matchbench run", task.rendered ? DEMO_STUDY : "study", ...words, ...(row.quick ? ["--quick"] : [])].join(" ");
    return task.rendered ? `matchbench demo\n${run}` : run;
  }

  /** What the commands need, as the items of a list. */
  function prerequisites({ matcher }, { task, platform, estimator }) {
    const extras = distinct([...matcher.extras, estimator.startsWith("poselib") ? "poselib" : null]);
    const origins = task.origins.length ? ` They came from ${listed(task.origins)}.` : "";
    return [
      ["A clone of matchbench, installed with ", code(`pip install -e ${extras.length ? `".[${extras}]"` : "."}`), platform.device === "cpu" ? "." : ", and an NVIDIA GPU."],
      !matcher.builtin && ["The matcher's own code, ", code(matcher.spec), ", which this site does not hold."],
      !task.rendered && [
        `The task's images and poses, which this site cannot give you.${origins} Import them first: `,
        code(`matchbench import FORMAT SOURCE --study study --task ${shellWord(task.name)}`),
      ],
    ].filter(Boolean).map((item) => el("li", null, item));
  }

  return { commands, prerequisites };
})();
