// Draws a chart with Plotly, and saves it as SVG.
"use strict";

const Plot = (() => {
  const { $, saveAs } = Dom;
  const { load } = Loader;

  const PLOTLY = "static/plotly.min.js";
  const MARGIN = { l: 48, r: 16, t: 10, b: 44 };
  const SAVED = { width: 960, height: 520, margin: { ...MARGIN, r: 220, t: 56 } }; // with room for a title and a legend
  const waiting = new Map(); // element -> the chart that it is to show

  const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const plain = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`); // Plotly reads markup

  function layout({ xaxis, yaxis, labels }, { width, height, margin }) {
    const axis = { gridcolor: themed("line"), zeroline: false, fixedrange: true, automargin: true, ticks: "outside", ticklen: 6, tickcolor: themed("panel") };
    return {
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, rangemode: "tozero", zeroline: true, zerolinecolor: themed("edge"), ...yaxis, title: { ...yaxis.title, standoff: 8 } },
      annotations: labels?.(width - margin.l - margin.r, height - margin.t - margin.b) ?? [],
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: themed("quiet") },
      hoverlabel: { bgcolor: themed("panel"), bordercolor: themed("edge"), font: { color: themed("ink") } },
      margin: { ...margin },
      paper_bgcolor: themed("panel"),
      plot_bgcolor: themed("panel"),
      showlegend: false,
      hovermode: "closest",
      dragmode: false, // or Plotly takes a swipe that should scroll the page
    };
  }

  /**
   * `chart` has Plotly's `traces`, `xaxis` and `yaxis`; for the saved file a `title` and the traces of a `legend`; and
   * optionally `labels(width, height)`, the annotations for a plot area of that size.
   */
  async function plot(figureElement, chart) {
    figureElement.hidden = !chart?.traces.length;
    if (figureElement.hidden) return;
    const box = $(".chart", figureElement);
    box.role = "img";
    box.ariaLabel = `${chart.yaxis.title.text} against ${chart.xaxis.title.text}. The tables give the same figures.`;
    $(".save", figureElement).onclick = () => save(chart, `${figureElement.id}.svg`);
    waiting.set(box, chart);
    await load(PLOTLY);
    setTimeout(() => { // each chart is a task of its own, so that the page answers between them
      const size = { width: box.clientWidth, height: box.clientHeight, margin: MARGIN };
      if (waiting.get(box) === chart) Plotly.react(box, chart.traces, layout(chart, size), { displayModeBar: false, responsive: true });
    });
  }

  async function save(chart, name) {
    await load(PLOTLY);
    const data = [...chart.traces.map((trace) => ({ ...trace, showlegend: false })), ...chart.legend];
    const title = { text: plain(chart.title), font: { size: 14, color: themed("ink") } };
    const figure = { data, layout: { ...layout(chart, SAVED), title, showlegend: true } };
    saveAs(name, await Plotly.toImage(figure, { format: "svg", width: SAVED.width, height: SAVED.height }));
  }

  /** An axis for positive values: logarithmic with round ticks, unless they span little. `along` places a value from 0 to 1. */
  function costAxis(values) {
    const [lowest, highest] = [Math.min(...values), Math.max(...values)];
    const decades = Math.log10(highest / lowest);
    const scale = decades < 0.7 ? (value) => value : Math.log10;
    const span = scale(highest) - scale(lowest) || highest;
    const range = [Math.max(scale(0), scale(lowest) - 0.2 * span), scale(highest) + 0.05 * span]; // labels need room on the left
    const along = (value) => (scale(value) - range[0]) / (range[1] - range[0]);
    if (scale !== Math.log10) return { along, axis: { range } };
    const steps = decades > 3 ? [1] : decades > 1.7 ? [1, 3] : [1, 2, 5];
    const tickvals = [];
    for (let power = Math.floor(range[0]); power <= range[1]; power++) tickvals.push(...steps.map((step) => Number(`${step}e${power}`)));
    return { along, axis: { range, type: "log", tickvals, ticktext: tickvals.map(String) } };
  }

  return { costAxis, plain, plot, themed };
})();
