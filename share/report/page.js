// What makes report.html interactive. Users' text is only ever set as textContent.

const report = JSON.parse(document.getElementById("data").textContent);

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Figures

const tip = document.body.appendChild(make("div", { id: "tip", hidden: true }));

function showTip(_handler, event, _item, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const right = document.documentElement.clientWidth - tip.offsetWidth - 4;
  tip.style.left = `${Math.max(4, Math.min(event.pageX + 12, right))}px`;
  tip.style.top = `${event.pageY + 14}px`;
}

function toggleFor(name, { colour, shape }, hidden, redraw) {
  const box = make("input", { type: "checkbox", checked: true });
  box.onchange = () => {
    if (!hidden.delete(name)) hidden.add(name);
    redraw();
  };
  const symbol = make("span");
  const path = vega.path();
  vega.pathSymbols(shape).draw(path, 110);
  symbol.innerHTML = `<svg width="16" height="14" viewBox="-8 -7 16 14"><path d="${path}" fill="${colour}"/></svg>`;
  return make("label", {}, box, symbol, name);
}

/** It is drawn once it can be seen, and again when its width changes. */
function setUpFigure(element) {
  const figure = report.figures[element.dataset.figure];
  const hidden = new Set();
  const count = figure.panels.length;
  const places = figure.panels.map(panel => make("div", { className: `panel ${panel.kind}` }));
  const views = [];
  const draw = () =>
    figure.panels.forEach((panel, at) => {
      const spec = panelSpec(panel, { width: places[at].clientWidth, hidden });
      views[at]?.finalize();
      views[at] = new vega.View(vega.parse(vegaLite.compile(spec).spec), { renderer: "svg", container: places[at], hover: true });
      views[at].tooltip(showTip).runAsync();
    });
  const toggles = [...legendOf(figure)].map(([name, look]) => toggleFor(name, look, hidden, draw));
  const panels = make("div", { className: "panels" }, ...places);
  panels.style.setProperty("--columns", count === 4 ? 2 : Math.min(3, count));
  element.append(make("div", { className: "legend" }, ...toggles), panels);
  let width = 0;
  const fit = () => {
    if (element.closest("details:not([open])") || panels.clientWidth === width) return;
    width = panels.clientWidth;
    draw();
  };
  for (const event of ["load", "resize", "toggle"]) addEventListener(event, fit, true);
}

// Tables and cards

/** A cell such as "2m30s", "88.1K" or "55.3 ±1.2" as a number; NaN for words. */
function numberIn(text) {
  const time = text.match(/^(?:(\d+)h)?(\d+)m(?:(\d+)s)?$/);
  if (time) return 3600 * (time[1] ?? 0) + 60 * time[2] + Number(time[3] ?? 0);
  const [, number, suffix] = text.match(/^<?([-+]?[\d.]+(?:e[-+]?\d+)?)([KMGTP])?/) ?? [];
  return number * 1000 ** (suffix ? "KMGTP".indexOf(suffix) + 1 : 0);
}

/** It calls `show` with a test for the words that were typed. */
function filterBox(show) {
  const box = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter" });
  box.oninput = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    show(text => words.every(word => text.toLowerCase().includes(word)));
  };
  return box;
}

function setUpTable(table) {
  const body = table.tBodies[0];
  const entries = []; // a row, with the rows of small print under it
  for (const row of body.rows) {
    if (row.className !== "aside" || entries.length === 0) entries.push([]);
    entries.at(-1).push(row);
  }
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const button = make("button", { type: "button" }, ...header.childNodes);
    header.append(button);
    button.onclick = () => {
      const sign = header.ariaSort === "ascending" ? -1 : 1;
      for (const other of headers) other.ariaSort = null;
      header.ariaSort = sign > 0 ? "ascending" : "descending";
      entries.sort((...two) => {
        const texts = two.map(([row]) => row.cells[column].textContent);
        const [one, other] = texts.map(numberIn);
        if (isNaN(one) !== isNaN(other)) return isNaN(one) ? 1 : -1;
        return sign * (one - other || texts[0].localeCompare(texts[1], "en", { numeric: true }));
      });
      body.append(...entries.flat());
    };
  });
  if (entries.length < 6) return;
  const show = wanted => {
    for (const rows of entries) {
      const text = [...rows[0].cells].map(cell => cell.textContent).join(" ");
      for (const row of rows) row.hidden = !wanted(text);
    }
  };
  table.parentElement.before(filterBox(show));
}

/** Shows a few of the cards at a time. */
function setUpBrowser(cards) {
  const each = 6;
  let matching = [...cards.children];
  let first = 0;
  const place = make("span", { className: "note" });
  const turn = by => () => {
    first = Math.max(0, Math.min(first + by, matching.length - 1 - ((matching.length - 1) % each)));
    const shown = matching.slice(first, first + each);
    for (const card of cards.children) card.hidden = !shown.includes(card);
    place.textContent = shown.length > 0 ? `${first + 1} to ${first + shown.length} of ${matching.length}` : "None";
  };
  const filter = filterBox(wanted => {
    matching = [...cards.children].filter(card => wanted(card.textContent));
    turn(-Infinity)();
  });
  const button = (text, by) => make("button", { type: "button", onclick: turn(by) }, text);
  cards.before(make("div", { className: "pager" }, filter, button("Previous", -each), button("Next", each), place));
  turn(0)();
}

document.querySelectorAll("table").forEach(setUpTable);
document.querySelectorAll(".browse").forEach(setUpBrowser);
document.querySelectorAll("figure").forEach(setUpFigure);

// A reload would undo a reader's sorting, so it waits until they have paused.
if (report.running) {
  let timer = setTimeout(() => location.reload(), 10000);
  for (const event of ["pointerdown", "keydown"]) {
    addEventListener(event, () => {
      clearTimeout(timer);
      timer = setTimeout(() => location.reload(), 60000);
    });
  }
}
