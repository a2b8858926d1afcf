// Draws a chart with Plotly, which is loaded when the first chart comes into view.
"use strict";

const Plot = (() => {
  const { $ } = Dom;
  const { load } = Loader;

  const PLOTLY = "static/plotly.min.js";
  const pendingCharts = new Map();

  const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const plain = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`); // Plotly reads markup

  const chartWatcher = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting) continue;
      chartWatcher.unobserve(target);
      load(PLOTLY).then(() => Plotly.react(target, ...pendingCharts.get(target), { displayModeBar: false, responsive: true }));
    }
  }, { rootMargin: "100px" });

  function plot(figureElement, traces, xaxis, yTitle) {
    figureElement.hidden = !traces.length;
    if (!traces.length) return;
    const axis = { gridcolor: themed("line"), zeroline: false, fixedrange: true, automargin: true, ticks: "outside", ticklen: 6, tickcolor: themed("panel") };
    const layout = {
      xaxis: { ...axis, ...xaxis },
      yaxis: { ...axis, title: { text: yTitle, standoff: 8 }, rangemode: "tozero", zeroline: true, zerolinecolor: themed("edge") },
      font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: themed("quiet") },
      hoverlabel: { bgcolor: themed("panel"), bordercolor: themed("edge"), font: { color: themed("ink") } },
      margin: { l: 48, r: 16, t: 10, b: 44 },
      paper_bgcolor: themed("panel"),
      plot_bgcolor: themed("panel"),
      showlegend: false,
      hovermode: "closest",
    };
    const chart = $(".chart", figureElement);
    chart.role = "img";
    chart.ariaLabel = `${yTitle} against ${xaxis.title.text}. The tables give the same figures.`;
    pendingCharts.set(chart, [traces, layout]);
    chartWatcher.unobserve(chart);
    chartWatcher.observe(chart);
  }

  /** Round values for a logarithmic axis, fewer where it spans more. */
  function logTicks(values) {
    const [low, high] = [Math.min(...values), Math.max(...values)].map(Math.log10);
    if (high - low < 0.7) return {};
    const steps = high - low > 3 ? [1] : high - low > 1.7 ? [1, 3] : [1, 2, 5];
    const tickvals = [];
    for (let power = Math.floor(low); power <= Math.ceil(high); power++) tickvals.push(...steps.map((step) => Number(`${step}e${power}`)));
    return { type: "log", tickvals, ticktext: tickvals.map((value) => value.toLocaleString("en", { maximumSignificantDigits: 1 })) };
  }

  return { logTicks, plain, plot, themed };
})();
