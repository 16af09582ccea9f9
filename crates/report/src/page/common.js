// Elements, numbers and the look of all plots. Text from the data is only ever set as text.

const report = JSON.parse(document.getElementById("data").textContent);
const summary = report.summary ?? {};

const INK = "#1d2733";
const FAINT = "#66737f";
const KINDS = {
  tpc: { name: "TPC", colour: "#1769c4" },
  its: { name: "Silicon", colour: "#e0781a" },
  combined: { name: "Combined", colour: "#14977a" },
  matching: { name: "Matched", colour: "#14977a" },
};
const FONT = getComputedStyle(document.body).fontFamily;
const PLOT_CONFIG = { responsive: true, displaylogo: false, modeBarButtonsToRemove: ["select2d", "lasso2d"] };
const PT = "p<sub>T</sub> (GeV)";

/** `name` is a tag with any classes, such as "div.card". Strings among the children become text. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

/** Plotly reads tags and entities in its labels. */
const label = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

const known = (value) => typeof value === "number" && Number.isFinite(value);
const count = (value) => (known(value) ? value.toLocaleString("en-US") : "–");
const fixed = (value, digits, unit = "") => (known(value) ? `${value.toFixed(digits)} ${unit}`.trim() : "–");
const percent = (value, digits = 2) => (known(value) ? `${(100 * value).toFixed(digits)}%` : "–");
const duration = (seconds) => (seconds < 1 ? fixed(1e3 * seconds, 1, "ms") : fixed(seconds, 2, "s"));
const sum = (values) => values.reduce((total, value) => total + value, 0);
const centres = (edges, log) =>
  edges.slice(1).map((edge, at) => (log ? Math.sqrt(edge * edges[at]) : 0.5 * (edge + edges[at])));

function table(head, rows) {
  const line = (tag) => (cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return element("table", head && element("thead", line("th")(head)), element("tbody", rows.map(line("td"))));
}

/** A row of buttons, of which one is pressed. */
function choice(title, options, onChoice) {
  const buttons = Object.entries(options).map(([key, name], at) => {
    const button = element("button", name);
    button.ariaPressed = at === 0;
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = other === button;
      onChoice(key);
    };
    return button;
  });
  return Object.assign(element("div.choice", buttons), { role: "group", ariaLabel: title });
}

const navigation = element("nav");
const main = element("main");

/** Adds a section, unless it has no content. */
function section(title, ...content) {
  const parts = content.flat().filter(Boolean);
  if (!parts.length) return;
  const node = element("section", element("h2", title), element("div.grid", parts));
  node.id = title.toLowerCase().replaceAll(" ", "-");
  main.append(node);
  const link = element("button", title);
  link.onclick = () => node.scrollIntoView({ behavior: "smooth" });
  navigation.append(link);
}

const card = (title, note, ...content) =>
  element("figure.card", element("figcaption", element("h3", title), note && element("p", note)), ...content);

function sized(size, node) {
  node?.classList.add(size);
  return node;
}

function axis(title, more = {}) {
  const ticks = more.type === "log" ? { dtick: more.dtick ?? "D2", tickformat: "~g" } : { exponentformat: "SI" };
  const lines = { gridcolor: "#edf0f3", linecolor: "#c5cdd5", showline: true, zeroline: false, automargin: true };
  return { title: { text: title, standoff: 8 }, ticks: "outside", tickcolor: "#c5cdd5", ...lines, ...ticks, ...more };
}

/** Plots are drawn once the page has its layout. */
const pending = [];

/** A card with a plot. `make` gives its `traces` and any layout; the card's `redraw` asks again. */
function plot(title, note, make) {
  const target = element("div.plot");
  const node = card(title, note, target);
  node.redraw = () => {
    const { traces, ...layout } = make();
    const look = {
      font: { family: FONT, size: 12, color: FAINT },
      margin: { l: 56, r: 14, t: 26, b: 44 },
      showlegend: traces.filter((trace) => trace.showlegend !== false).length > 1,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { color: INK } },
      hoverlabel: { font: { family: FONT } },
    };
    return Plotly.react(target, traces, { ...look, ...layout }, PLOT_CONFIG);
  };
  pending.push(node.redraw);
  return node;
}

/** A histogram as a line of steps. */
function steps({ edges, counts }, name, colour, filled = true) {
  return {
    name,
    x: edges,
    y: [...counts, counts.at(-1)],
    mode: "lines",
    line: { shape: "hv", color: colour, width: 1.6 },
    fill: filled ? "tozeroy" : "none",
    fillcolor: `${colour}1c`,
  };
}

const DENSITY = ["#cfe3f3", "#7fb5dc", "#3585c0", "#27509b", "#6a2c91", "#c73c75", "#f58a3b", "#fbdc5a"];

/** A histogram in two dimensions. Empty bins stay white. */
function heat({ x_edges, y_edges, counts }, noun, log = true) {
  const most = Math.max(2, ...counts.map((row) => Math.max(...row)));
  const marks = [1, 3, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 1e6, 1e7];
  return {
    type: "heatmap",
    x: x_edges,
    y: y_edges,
    z: counts.map((row) => row.map((value) => (value ? (log ? Math.log10(value) : value) : null))),
    zmin: log ? -0.2 * Math.log10(most) : 0,
    zmax: log ? Math.log10(most) : most,
    customdata: counts,
    hoverongaps: false,
    hovertemplate: `%{x:.4~g}, %{y:.4~g}: %{customdata:,} ${noun}<extra></extra>`,
    colorscale: DENSITY.map((colour, at) => [at / (DENSITY.length - 1), colour]),
    colorbar: {
      thickness: 9,
      outlinewidth: 0,
      ...(log && { tickvals: marks.map(Math.log10), ticktext: marks.map(count) }),
    },
  };
}
