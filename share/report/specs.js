// Turns a figure of framework/report/chart.hpp into Vega-Lite, for the page and for files alike.
// Users' text goes into data, titles and parameters, and never into an expression.
"use strict";

// Okabe and Ito's colours. Each style also has a shape, so that neither has to be told apart.
const colours = [
  "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00",
  "#56B4E9", "#6A3D9A", "#8C510A", "#7F7F00", "#000000",
];
const shapes = [
  "circle", "square", "triangle-up", "diamond", "triangle-down",
  "triangle-right", "triangle-left", "cross",
];
const dash = "M-1,-0.16H1V0.16H-1Z";
const cross = "M-1,-0.7L-0.7,-1L1,0.7L0.7,1ZM-1,0.7L0.7,-1L1,-0.7L-0.7,1Z";
const fontSize = 12;
const labelRoom = 150;

const textWidth = text => 0.56 * fontSize * String(text).length;
const widest = texts => Math.max(0, ...texts.map(textWidth));
const digits = value => String(Number(value.toPrecision(4)));

function lookOf({ style, mark }) {
  if (style >= 0) {
    return { colour: colours[style % colours.length], shape: shapes[style % shapes.length] };
  }
  const shape = { crosses: cross, band: "square" }[mark] ?? dash;
  return { colour: mark === "band" ? "#DDDDDD" : style === -1 ? "#444444" : "#AAAAAA", shape };
}

/** A series without a name goes by that of its style, if there is one. */
function nameOf(series, panel) {
  return series.name || (panel.series.find(one => one.style === series.style && one.name)?.name ?? "");
}

/** By name, how each series of a figure looks. */
function legendOf(figure) {
  const legend = new Map();
  for (const series of figure.panels.flatMap(panel => panel.series ?? [])) {
    if (series.name && !legend.has(series.name)) legend.set(series.name, lookOf(series));
  }
  return legend;
}

function configOf(inColumn) {
  const sizes = { labelFontSize: fontSize, titleFontSize: fontSize, titleFontWeight: "normal" };
  return {
    font: inColumn ? "Libertinus Serif" : "Helvetica, Arial, sans-serif",
    aria: false,
    background: "white",
    padding: 4,
    view: { stroke: null },
    axis: { ...sizes, gridColor: "#EBEBEB", labelColor: "#222222", labelSeparation: 6 },
    legend: { ...sizes, orient: "top", symbolOpacity: 1, offset: 8 },
    title: { fontSize: fontSize + 1, fontWeight: "bold" },
  };
}

/** `names` is the parameter that holds the axis' categories. */
function channelOf(field, axis, names, room) {
  const scale = { domain: axis.domain, nice: false, zero: false, clamp: true };
  const guide = { title: axis.label || null, titleLimit: room, tickCount: 5, labelOverlap: "greedy" };
  if (axis.logarithmic) scale.type = "log";
  if (axis.ticks.length > 0) guide.values = axis.ticks;
  guide.labelExpr = `format(datum.value, '${axis.domain[1] >= 10000 && axis.domain[0] >= 0 ? ".3~s" : ".4~g"}')`;
  if (axis.categories.length > 0) {
    const slanted = field === "x" && widest(axis.categories) + 6 > room / axis.categories.length;
    scale.reverse = field === "y";
    Object.assign(guide, {
      values: axis.categories.map((_, at) => at),
      tickCount: axis.categories.length,
      labelExpr: `${names}[datum.value]`,
      labelOverlap: false,
      labelFlush: false,
      labelAngle: slanted ? -90 : 0,
      labelLimit: labelRoom,
      grid: false,
    });
  }
  return { field, type: "quantitative", scale, axis: guide };
}

function tipOf(panel, name, [x, y, low, high]) {
  const shown = (axis, value) => axis.categories[Math.round(value)] ?? digits(value);
  const rows = panel.y.categories.length > 0;
  const interval = low === null ? "" : ` (${digits(low)} to ${digits(high)})`;
  const lines = [
    name,
    `${panel.x.label}: ${shown(panel.x, x)}${rows ? interval : ""}`,
    panel.y.label && `${panel.y.label}: ${shown(panel.y, y)}${rows ? "" : interval}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function chartSpec(panel, { width, id, hidden, inColumn, interactive }) {
  const rows = panel.y.categories.length > 0;
  const room = width - (rows ? Math.min(labelRoom, widest(panel.y.categories)) + 40 : 62);
  const height = rows
    ? panel.y.categories.length * (panel.series.length > 2 * panel.y.categories.length + 1 ? 36 : 26)
    : inColumn ? 120 : 190;
  const x = channelOf("x", panel.x, `x${id}`, room);
  const y = channelOf("y", panel.y, `y${id}`, height + 40);
  const colour = { color: { field: "colour", type: "nominal", scale: null } };
  const shape = { shape: { field: "shape", type: "nominal", scale: null } };
  const joined = { x, y, ...colour, detail: { field: "series" }, order: { value: null } };
  const tooltip = interactive ? { tooltip: { field: "tip" } } : {};
  const interval = rows
    ? { x: { ...x, field: "low" }, x2: { field: "high" }, y }
    : { x, y: { ...y, field: "low" }, y2: { field: "high" } };

  const layer = [];
  const add = (marks, mark, encoding, needsInterval) => {
    const values = [];
    panel.series.forEach((series, number) => {
      const name = nameOf(series, panel);
      if (!marks.includes(series.mark) || hidden?.has(name)) return;
      for (const point of series.points) {
        const [x, y, low, high] = point;
        if (needsInterval && low === null) continue;
        const tip = interactive ? tipOf(panel, name, point) : undefined;
        values.push({ x, y, low, high, series: number, tip, ...lookOf(series), end: series.points.at(-1)[0] });
      }
    });
    if (values.length > 0) layer.push({ data: { values }, mark, encoding });
  };
  const lines = ["line", "line_with_band", "line_and_points"];
  add(["band"], { type: "rect", color: "#EBEBEB" }, { x, x2: { field: "end" } });
  add(["line_with_band"], { type: "area", opacity: 0.16 }, { ...joined, ...interval }, true);
  add(["level"], "rule", { y, ...colour, ...tooltip });
  add(["dashed_level"], { type: "rule", strokeDash: [5, 3] }, { y, ...colour, ...tooltip });
  add(["dashed_line"], { type: "line", strokeDash: [5, 3], strokeWidth: 1.2 }, joined);
  add(lines, { type: "line", strokeWidth: 1.6 }, joined);
  add(["points", "line_and_points"], { type: "rule", strokeWidth: 1.3 }, { ...interval, ...colour }, true);
  const point = (size, opacity) => ({ type: "point", filled: true, size, opacity });
  const dots = { x, y, ...colour, ...shape, ...tooltip };
  if (interactive) add(["line", "line_with_band", "dashed_line"], point(160, 0), { x, y, ...tooltip });
  add(["specks"], point(16, 0.55), { x, y, ...colour, ...tooltip });
  add(["dashes", "crosses"], point(110, 1), dots);
  add(["points", "line_and_points"], point(55, 1), dots);
  if (layer.length === 0) layer.push({ data: { values: [] }, mark: "point", encoding: { x, y } });
  return {
    params: [
      { name: `x${id}`, value: panel.x.categories },
      { name: `y${id}`, value: panel.y.categories },
    ],
    view: { width: room, height, layer },
  };
}

/** It is wider than `width` where its columns need that. */
function mapSpec(panel, { width, id }) {
  const values = panel.values.flatMap((cells, row) =>
    cells.map((value, column) => {
      const tip = `${panel.rows[row]}, ${panel.columns[column]}: ${value === null ? "" : digits(value)}`;
      return { row, column, value, tip };
    }),
  );
  const reach = values.reduce((most, { value }) => Math.max(most, Math.abs(value)), 1e-12);
  const signed = values.some(({ value }) => value < 0);
  const step = Math.max(15, (width - Math.min(labelRoom, widest(panel.rows)) - 30) / panel.columns.length);
  const axis = (names, title) => ({ labelExpr: `${names}[datum.value]`, title, labelLimit: labelRoom });
  const labelAngle = widest(panel.columns) + 4 > step ? -90 : 0;
  const scale = signed
    ? { domain: [-reach, 0, reach], range: ["#D55E00", "white", "#005493"], interpolate: "rgb" }
    : { domain: [0, reach], range: ["white", "#005493"], interpolate: "rgb" };
  return {
    params: [
      { name: `x${id}`, value: panel.columns },
      { name: `y${id}`, value: panel.rows },
    ],
    view: {
      width: step * panel.columns.length,
      height: 20 * panel.rows.length,
      data: { values },
      mark: { type: "rect", invalid: "break-paths-show-domains" },
      encoding: {
        x: { field: "column", type: "ordinal", axis: { ...axis(`x${id}`, panel.columnLabel || null), labelAngle } },
        y: { field: "row", type: "ordinal", axis: axis(`y${id}`, null) },
        color: { field: "value", type: "quantitative", scale, legend: { title: panel.valueLabel, titleLimit: 260, orient: "bottom", tickCount: 3 } },
        tooltip: { field: "tip" },
      },
    },
  };
}

/** Directed graphs in a grid, each with its nodes on a circle. */
function graphsSpec({ graphs }, { width }) {
  const size = graphs.some(graph => graph.nodes.length > 6) ? 124 : 104;
  const across = Math.max(1, Math.floor((width - 10) / size));
  const nodes = [], edges = [], titles = [];
  graphs.forEach((graph, number) => {
    const x = ((number % across) + 0.5) * size, y = Math.floor(number / across) * (size + 16) + size / 2;
    const colour = colours[graph.heldOut ? 1 : 0];
    const own = graph.nodes.map((name, at) => {
      const angle = (2 * Math.PI * at) / graph.nodes.length, radius = size / 2 - 18;
      return { x: x + radius * Math.sin(angle), y: y - radius * Math.cos(angle), text: name.slice(0, 2), colour };
    });
    for (const [from, to] of graph.edges.map(ends => ends.map(at => own[at]))) {
      if (!from || !to || from === to) continue;
      const angle = Math.atan2(to.x - from.x, from.y - to.y);
      const tip = { x: to.x - 12 * Math.sin(angle), y: to.y + 12 * Math.cos(angle) };
      edges.push({ ...tip, fromX: from.x, fromY: from.y, angle: (angle * 180) / Math.PI });
    }
    nodes.push(...own);
    titles.push({ x, y: y + size / 2, text: `${graph.title.slice(0, 6)} ${graph.heldOut ? "held out" : "training"}` });
  });
  const raw = field => ({ field, type: "quantitative", scale: null, axis: null });
  const layer = (values, mark, more) => ({ data: { values }, mark, encoding: { x: raw("x"), y: raw("y"), ...more } });
  const text = { text: { field: "text" } };
  return {
    params: [],
    view: {
      width: across * size,
      height: Math.ceil(graphs.length / across) * (size + 16),
      layer: [
        layer(edges, "rule", { x2: { field: "fromX" }, y2: { field: "fromY" } }),
        layer(edges, { type: "point", shape: "triangle", filled: true, color: "black", opacity: 1, size: 35 }, { angle: { field: "angle", type: "quantitative", scale: null } }),
        layer(nodes, { type: "circle", size: 260, opacity: 1 }, { color: { field: "colour", type: "nominal", scale: null } }),
        layer(nodes, { type: "text", color: "white", fontSize: 10 }, text),
        layer(titles, { type: "text", fontSize: 11 }, text),
      ],
    },
  };
}

/** `how` has the panel's `width` and `id`, and may have `hidden`, `inColumn` and `interactive`. */
function partsOf(panel, how) {
  const parts = { chart: chartSpec, map: mapSpec, graphs: graphsSpec }[panel.kind](panel, how);
  if (panel.title) parts.view.title = { text: panel.title, limit: how.width - 60, frame: panel.y?.categories.length ? "bounds" : "group", anchor: panel.kind === "chart" ? "middle" : "start" };
  return parts;
}

/** One panel by itself. The page has the legend. */
function panelSpec(panel, how) {
  const { params, view } = partsOf(panel, { ...how, id: 0, interactive: true });
  const padding = { top: 4, bottom: 4, left: 4, right: 8 }; // for the last tick's label
  const fitted = panel.kind === "chart" ? { width: how.width, padding, autosize: { type: "fit-x", contains: "padding" } } : {};
  return { ...view, ...fitted, params, config: configOf(false) };
}

/** Marks take their looks from the data, so a view without any holds the legend. */
function legendSpec(legend, room) {
  const domain = [...legend.keys()];
  const columns = Math.max(1, Math.floor(room / (widest(domain) + 38)));
  const channel = look => ({
    field: "name",
    type: "nominal",
    scale: { domain, range: [...legend.values()].map(one => one[look]) },
    legend: { title: null, labelLimit: room, columns, columnPadding: 22, offset: 0 },
  });
  const encoding = { color: channel("colour"), shape: channel("shape") };
  return { width: 1, height: 1, data: { values: [] }, mark: { type: "point", filled: true }, encoding };
}

/** A whole figure. A paper gives it a caption, so there it has no title. */
function figureSpec(figure, { width, columns, inColumn }) {
  const panels = figure.panels.map((panel, id) => partsOf(panel, { width, id, inColumn }));
  const legend = legendOf(figure);
  for (const name of figure.panels.flatMap(panel => panel.y?.categories ?? [])) legend.delete(name);
  const resolve = { scale: { color: "independent", shape: "independent" } };
  const grid = { columns, spacing: 14, concat: panels.map(panel => panel.view), resolve };
  return {
    ...(inColumn ? {} : { title: { text: figure.title, anchor: "start", fontSize: 15, offset: 10 } }),
    params: panels.flatMap(panel => panel.params),
    vconcat: legend.size > 0 ? [legendSpec(legend, width * columns - 60), grid] : [grid],
    spacing: 6,
    resolve,
    config: configOf(inColumn),
  };
}
