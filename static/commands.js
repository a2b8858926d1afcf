// How to measure a configuration again, starting from a fresh clone, and how to use it in a program.
"use strict";

const Commands = (() => {
  const { el } = Dom;
  const { listed } = Format;
  const { distinct } = Lists;
  const { study } = Study;

  const DEMO_STUDY = "matchbench-demo/study"; // where `matchbench demo` leaves the rendered tasks
  const EXPORTED_PRECISIONS = { cpu: ["fp32", "bf16"], cuda: ["fp32", "fp16"] }; // of those that torch has
  const BACKEND_EXTRAS = { onnxruntime: "onnx", openvino: "openvino" };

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

  /** The command that deploys a row, and a note where that runs something else than the row. Null if there is none. */
  function deployment(row, { task, platform }) {
    if (!row.family.deploys) return null;
    const { matcher, resolution, estimator } = row;
    const device = row.precision === "native" ? "cpu" : row.resources.device ?? platform.device;
    const fromTorch = !matcher.backend && row.precision !== "native";
    const precision = fromTorch && !EXPORTED_PRECISIONS[device].includes(row.precision) ? "fp32" : row.precision;
    const options = { resolution, precision: precision !== "native" && precision, estimator, sizing: otherSizing(task), device: device !== "cpu" && device };
    const runtime = device !== "cpu" ? code("onnxruntime-gpu") : ["the extra ", code(precision === "bf16" ? "openvino" : "onnx")];
    return {
      command: ["matchbench deploy", shellWord(matcher.spec), ...flags(options), "-o deployed"].join(" "),
      note: fromTorch && [`This exports the network in ${precision}, and needs `, runtime, ". The figures above are torch's, so measure the export too."],
    };
  }

  /** What the commands need, as the items of a list. */
  function prerequisites({ matcher, estimator }, { tasks, platform }) {
    const gpuRuntime = platform.device !== "cpu" && ["onnxruntime", "tensorrt"].includes(matcher.backend);
    const extras = distinct([...matcher.extras, ...(matcher.backend ? ["learned", gpuRuntime ? null : BACKEND_EXTRAS[matcher.backend]] : []), estimator.startsWith("poselib") ? "poselib" : null]);
    const importing = ({ name, title, origins, kind, sizing }) => [
      `The images and ${kind.name === "pose" ? "poses" : "references"} of “${title}”, which this site cannot give you.${origins.length ? ` They came from ${listed(origins)}.` : ""} Import them first: `,
      code(`matchbench import FORMAT SOURCE --study study ${flags({ task: name, sizing: otherSizing({ sizing }) }).join(" ")}`),
    ];
    const downloading = ({ title, dataset }) => `“${title}”, which the import downloads: ${dataset.size}. Terms: ${dataset.terms}.`;
    return [
      ["A clone of matchbench, installed with ", code(`pip install -e ${extras.length ? `".[${extras}]"` : "."}`), platform.device === "cpu" ? "." : ", and an NVIDIA GPU."],
      gpuRuntime && [code("pip install onnxruntime-gpu"), matcher.backend === "tensorrt" ? ", and TensorRT." : "."],
      !matcher.builtin && ["The matcher's own code, ", code(matcher.spec), ", which this site does not hold."],
      ...tasks.filter((task) => !task.rendered).map((task) => (task.dataset ? downloading(task) : importing(task))),
    ].filter(Boolean).map((item) => el("li", null, item));
  }

  return { commands, deployment, prerequisites, program };
})();
