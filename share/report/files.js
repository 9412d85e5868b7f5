// Draws figures as SVG files, in QuickJS. It comes before Vega, which expects these of a browser.
"use strict";

globalThis.structuredClone = value => JSON.parse(JSON.stringify(value));
globalThis.setTimeout = task => Promise.resolve().then(task);
globalThis.setInterval = globalThis.clearTimeout = globalThis.clearInterval = () => 0;
globalThis.console = {
  log() {},
  warn() {},
  error(...words) {
    throw new Error(words.join(" "));
  },
};

/** With its panels in rows, or `inColumn` of a paper: one below the other, in a font that PDFs get. */
function svgOf(figure, inColumn) {
  // There is nothing to measure text with here, and Vega's own guess is far too wide.
  vega.textMetrics.width = (item, text) => {
    const size = vega.fontSize(item);
    return textWidth(text) * (size / fontSize) * (inColumn ? 0.92 : 1);
  };
  const count = figure.panels.length;
  const stacked = inColumn || figure.panels.some(panel => panel.kind !== "chart");
  const columns = stacked ? 1 : count === 4 ? 2 : Math.min(3, count);
  const width = inColumn ? 312 : count === 1 || stacked ? 640 : 380;
  const spec = figureSpec(figure, { width, columns, inColumn });
  return new vega.View(vega.parse(vegaLite.compile(spec).spec), { renderer: "none" }).toSVG();
}
