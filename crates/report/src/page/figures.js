// The figures of the result alone.

const figures = report.figures;
// Without a TPC, the combined tracks are the silicon's over again.
const repeats = figures.tracks.its && !figures.tracks.tpc;
const kinds = (repeats ? ["its"] : ["tpc", "its", "combined"]).filter((kind) => figures.tracks[kind]?.count).map((kind) => ({ ...KINDS[kind], ...figures.tracks[kind] }));

function leftOut(histograms) {
  const outside = sum(histograms.map((histogram) => histogram.outside));
  return outside ? `${count(outside)} unknown or off the axes` : "";
}

/** Of each series that has entries; `histogram` picks one from a series. */
function spectrum(title, series, histogram, xaxis, noun, scale = { rangemode: "tozero" }) {
  const filled = series.filter((each) => sum(histogram(each).counts));
  if (!filled.length) return null;
  return plot(title, leftOut(filled.map(histogram)), () => ({
    traces: filled.map((each) => steps(histogram(each), each.name, each.colour, filled.length < 3)),
    xaxis,
    yaxis: axis(`${noun} in a bin`, scale),
  }));
}

const single = (title, histogram, colour, xaxis, noun) =>
  histogram && spectrum(title, [{ name: noun, colour }], () => histogram, xaxis, noun);

function density(title, map, xaxis, yaxis, noun, log) {
  if (!map?.counts.some(sum)) return null;
  return plot(title, leftOut([map]), () => ({ traces: [heat(map, noun, log)], xaxis, yaxis }));
}

function trackCards() {
  const of = (key, title, xaxis, scale) => spectrum(title, kinds, (kind) => kind[key], xaxis, "Tracks", scale);
  const logs = [axis("p / |q| (GeV)", { type: "log" }), axis("dE/dx", { type: "log" })];
  return [
    of("pt", "Transverse momentum", axis(PT, { type: "log" })),
    of("eta", "Pseudorapidity", axis("η")),
    of("phi", "Azimuth", axis("φ (rad)")),
    density("Energy loss in the TPC", figures.dedx, ...logs, "tracks"),
    of("chi2_per_ndf", "Quality of the fits", axis("χ² / ndf")),
    of("hits", "Hits on a track", axis("Hits"), { type: "log", dtick: 1 }),
  ];
}

function occupancyCards() {
  return ["tpc", "its"].filter((kind) => figures.occupancy[kind]?.hits).flatMap((kind) => {
    const { hits, on_tracks, profile, sector_row, time_bin, x_y, z_r } = figures.occupancy[kind];
    const { name, colour } = KINDS[kind];
    const noun = sector_row ? "clusters" : "hits";
    const series = [{ name: "All", colour: "#8b98a5", key: "all" }, { name: `On tracks (${percent(on_tracks / hits, 0)})`, colour, key: "on_tracks" }];
    const along = { row: "Pad row", layer: "Layer", radius: "Radius (cm)" }[profile.against];
    const square = axis("y (cm)", { scaleanchor: "x", constrain: "domain" });
    return [
      spectrum(`${name} ${noun} by ${profile.against}`, series, ({ key }) => profile[key], axis(along), sector_row ? "Clusters" : "Hits"),
      density(`${name} clusters by sector`, sector_row, axis("Pad row"), axis("Sector"), noun, false),
      single(`${name} clusters in time`, time_bin, colour, axis("Time bin"), "Clusters"),
      density(`${name} hits from the end`, x_y, axis("x (cm)"), square, noun),
      density(`${name} hits from the side`, z_r, axis("z (cm)"), axis("Radius (cm)"), noun),
    ];
  });
}

function vertexCards() {
  const { z, tracks: sizes, x_y } = figures.vertices ?? {};
  const colour = KINDS.combined.colour;
  return [
    single("Along the beam", z, colour, axis("z (cm)"), "Vertices"),
    density("Across the beam", x_y, axis("x (cm)", { exponentformat: "none" }), axis("y (cm)", { exponentformat: "none" }), "vertices", false),
    single("Tracks in a vertex", sizes, colour, axis("Tracks"), "Vertices"),
  ];
}

function timeCard(title, note, seconds) {
  const entries = Object.entries(seconds ?? {}).filter(([, value]) => known(value));
  if (!entries.length) return null;
  const [y, x] = [entries.map(([name]) => label(name)), entries.map(([, value]) => value)];
  const bars = { type: "bar", orientation: "h", x, y, width: 0.6, text: x.map(duration), hoverinfo: "y+text" };
  return plot(title, note, () => ({
    traces: [{ ...bars, textposition: "outside", marker: { color: KINDS.tpc.colour } }],
    xaxis: axis("Seconds", { range: [0, 1.3 * Math.max(...x)], exponentformat: "none" }),
    yaxis: axis("", { type: "category", autorange: "reversed", showgrid: false }),
  }));
}

const STAGE_NAMES = {
  clusters: "TPC clusters",
  tpc: summary.inputs?.tpc_digits ? "TPC clusters, tracks" : "TPC tracks",
  its: "Silicon tracks",
  match: "Matching",
  vertices: "Vertices",
  trd: "TRD",
  refit: "Refit",
  calo: "Calorimeter",
  compress: "Compression",
};

function runCards() {
  const phases = { "Start-up": "startup", Loading: "load", Reconstruction: "reconstruct", Writing: "write" };
  const seconds = Object.fromEntries(Object.entries(phases).map(([name, key]) => [name, summary[`${key}_seconds`]]));
  const slowestFirst = Object.entries(summary.stage_seconds ?? {}).sort((a, b) => b[1] - a[1]);
  const stages = Object.fromEntries(slowestFirst.map(([key, value]) => [STAGE_NAMES[key] ?? key, value]));
  const rows = Object.entries(summary.counts ?? {}).map(([name, value]) => [name, count(value)]);
  const dropped = Object.values(summary.dropped ?? {}).filter((entry) => entry?.count > 0).sort((a, b) => b.count - a.count);
  const drops = dropped.length ? table(null, dropped.map((entry) => [entry.meaning, count(entry.count)])) : element("p.after", "Nothing was dropped, skipped or clipped.");
  return [
    timeCard("Time", summary.device, seconds),
    timeCard("Time in each stage", "By the host's clock; on a GPU some overlap", stages),
    rows.length > 0 && card("Rows of each table", "", table(null, rows)),
    summary.dropped && sized("wide", sized("prose", card("Left out", "", drops))),
  ];
}
