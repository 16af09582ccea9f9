// The figures that need the truth.

const STAGES = {
  no_clusters: ["No clusters", "Its digits gave clusters in less than half its rows"],
  not_found: ["Not found", "Its hits are there, but on no track"],
  short: ["Short", "Its one pure track covers less than half its rows"],
  split: ["Split", "It has several pure tracks, and none covers half its rows"],
  impure: ["Impure", "Its track has too many hits of others"],
  absorbed: ["Absorbed", "Half its hits or more are on tracks of others"],
  no_tpc_track: ["No TPC track", "It has no pure TPC track"],
  no_its_track: ["No silicon track", "It has no pure silicon track"],
  unmatched: ["Unmatched", "It has both tracks, and neither was matched"],
  mismatched: ["Mismatched", "One of its tracks was matched to a wrong one"],
};
/** The name, unit and factor of each fitted parameter. */
const PARAMETERS = {
  q_over_pt: ["q/pT", "%", 100],
  phi: ["φ", "mrad", 1e3],
  tan_lambda: ["tan λ", "10⁻³", 1e3],
  u: ["u", "µm", 1e4],
  z: ["z", "µm", 1e4],
};
const VARIABLES = { pt: ["pT", PT], eta: ["η", "η"], phi: ["φ", "φ (rad)"] };

const scores = report.scores;
const scored = ["tpc", "its", "matching"].filter((kind) => scores?.[kind]).map((kind) => ({ ...KINDS[kind], ...scores[kind] }));

/** A share in percent, with its Wilson interval of 68%. */
function shareOf(part, whole) {
  if (!whole) return [null];
  const centre = (part + 0.5) / (whole + 1);
  const half = Math.sqrt((part * (whole - part)) / whole + 0.25) / (whole + 1);
  return [part / whole, part / whole - centre + half, centre + half - part / whole].map((value) => 100 * value);
}

/** A width, with the error that it has for a Gaussian. */
function widthOf(spread, key, factor) {
  if (!(spread?.count >= 5) || !known(spread[key])) return [null];
  const error = (0.96 * factor * spread[key]) / Math.sqrt(spread.count);
  return [factor * spread[key], error, error];
}

/** One point for each bin and kind of track; `measure` gives its value and errors. */
function curves(variable, measure, yaxis) {
  const traces = scored.filter((part) => part.against[variable]).map(({ name, colour, against }) => {
    const points = against[variable].bins.map(measure);
    const [y, arrayminus, array] = range(3).map((at) => points.map((point) => point[at] ?? null));
    const error_y = { array, arrayminus, color: `${colour}88`, thickness: 1.2, width: 0 };
    const x = centres(against[variable].edges, variable === "pt");
    return { name, x, y, error_y, mode: "lines+markers", line: { color: colour, width: 1 }, marker: { size: 6 }, cliponaxis: false };
  });
  const xaxis = axis(VARIABLES[variable][1], { type: variable === "pt" ? "log" : "linear" });
  return { traces: traces.filter(({ y }) => y.some(known)), xaxis, yaxis, showlegend: true };
}

function scoreTable() {
  const rows = scored.map((part) => [
    part.name,
    count(part.findable_primaries),
    percent(part.efficiency),
    percent(part.efficiency_secondaries),
    count(part.tracks),
    ...[part.fake_rate, part.clone_rate, part.pt_resolution, part.pt_bias].map((value) => percent(value)),
  ]);
  const head = ["", "Findable primaries", "Efficiency", "Of secondaries", "Tracks", "Fakes", "Clones", "pT resolution", "pT bias"];
  const { acceptance, vertices, trd, tpc, its } = scores;
  const needs = [
    acceptance.min_pt && `pT ≥ ${acceptance.min_pt} GeV`,
    acceptance.max_eta && `|η| < ${acceptance.max_eta}`,
    [tpc && `${tpc.criteria.min_rows} pad rows`, its && `${its.criteria.min_rows} silicon layers`].filter(Boolean).join(" or "),
  ];
  const others = [
    known(tpc?.dedx_resolution) && `dE/dx resolution: ${percent(tpc.dedx_resolution, 1)}.`,
    vertices?.findable > 0 && `Vertices: ${percent(vertices.efficiency, 1)} of ${count(vertices.findable)} found, ${percent(vertices.fake_rate, 1)} fake, ${fixed(1e4 * (vertices.z_resolution ?? NaN), 1, "µm")} in z.`,
    known(trd?.efficiency) && `TRD tracklets: ${percent(trd.efficiency, 1)} attached, ${percent(trd.purity, 1)} right.`,
  ].filter(Boolean);
  const note = `Findable: ${needs.filter(Boolean).join(", ")}. Resolution and bias are for pT above 0.5 GeV.`;
  return sized("full", card("Scores", note, element("div.scroll", table(head, rows)), others.length > 0 && element("p.after", others.join(" "))));
}

function binnedScores() {
  const offered = (all, has) => Object.fromEntries(Object.entries(all).filter(([key]) => scored.some((part) => has(part, key))).map(([key, [name]]) => [key, name]));
  const variables = offered(VARIABLES, (part, key) => part.against[key]);
  const parameters = offered(PARAMETERS, (part, key) => part.parameters[key]);
  let [variable, parameter] = [variables, parameters].map((options) => Object.keys(options)[0]);
  if (!variable) return [];
  const rate = (title, note, part, whole, rangemode) =>
    plot(title, note, () => curves(variable, (bin) => shareOf(bin[part], bin[whole]), axis("%", { rangemode })));
  const plots = [
    rate("Efficiency", "Of findable primaries", "found", "findable", "nonnegative"),
    rate("Fakes", "Of tracks, by their fitted values", "fakes", "tracks", "tozero"),
    rate("Clones", "Found primaries with several pure tracks", "cloned", "found", "tozero"),
  ];
  const widths = (key, factor, title) =>
    curves(variable, (bin) => widthOf(bin.parameters[parameter], key, factor), axis(title, { rangemode: "tozero" }));
  const fits = parameter ? [
    plot("Resolution", "Half the central 68% of fit less truth", () => {
      const [name, unit, factor] = PARAMETERS[parameter];
      return widths("resolution", factor, `Resolution of ${name} (${unit})`);
    }),
    plot("Width of the pulls", "1 if the fit's errors are right", () => widths("pull_width", 1, `Pull width of ${PARAMETERS[parameter][0]}`)),
    plot("Pulls", "Median ± width; dotted: a unit Gaussian", () => pulls(parameter)),
  ] : [];
  const redraw = () => [...plots, ...fits].forEach((node) => node.redraw());
  const controls = element(
    "div.bar.full",
    element("span", "Against"),
    choice("Against", variables, (key) => redraw((variable = key))),
    parameter && [element("span", "Parameter"), choice("Parameter", parameters, (key) => redraw((parameter = key)))],
  );
  return [controls, ...plots, ...fits];
}

function pulls(parameter) {
  const traces = scored.filter((part) => known(part.parameters[parameter]?.pull_width)).map(({ name, colour, parameters }) => {
    const { pulls: { edges, counts }, count: all, pull_median, pull_width } = parameters[parameter];
    const density = counts.map((value) => value / all / (edges[1] - edges[0]));
    return steps({ edges, counts: density }, `${name} ${fixed(pull_median, 2)} ± ${fixed(pull_width, 2)}`, colour, false);
  });
  const x = range(101).map((at) => at / 10 - 5);
  const y = x.map((value) => Math.exp(-0.5 * value * value) / Math.sqrt(2 * Math.PI));
  traces.push({ x, y, mode: "lines", line: { color: FAINT, dash: "dot", width: 1.2 }, showlegend: false, hoverinfo: "skip" });
  return { traces, showlegend: true, xaxis: axis(`Pull of ${PARAMETERS[parameter][0]}`), yaxis: axis("Density", { rangemode: "tozero" }) };
}

function lostParticles() {
  const stages = Object.keys(STAGES).filter((stage) => scored.some((part) => part.losses[stage]));
  const lost = scored.flatMap((part) => part.lost.map((particle) => ({ ...particle, kind: part.name })));
  if (!lost.length) return [];
  const bars = stages.length > 0 && plot("Where primaries were lost", "Point at a bar for its meaning", () => ({
    traces: scored.map(({ name, colour, losses }) => {
      const own = stages.filter((stage) => losses[stage]);
      const [x, y, hovertext] = [own.map((stage) => losses[stage]), ...range(2).map((at) => own.map((stage) => STAGES[stage][at]))];
      return { type: "bar", orientation: "h", name, x, y, hovertext, width: 0.6, marker: { color: colour }, hoverinfo: "x+text" };
    }),
    barmode: "stack",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    xaxis: axis("Particles"),
    yaxis: axis("", { autorange: "reversed", showgrid: false, categoryarray: stages.map((stage) => STAGES[stage][0]) }),
  }));
  const hasEvents = lost.some((particle) => "event" in particle);
  const rows = lost.map(({ kind, event, particle_id, primary, pt, eta, phi, stage }) => [
    kind,
    Object.assign(element("span", STAGES[stage][0]), { title: STAGES[stage][1] }),
    ...(hasEvents ? [event] : []),
    Number.isSafeInteger(particle_id) ? particle_id : "see the JSON",
    primary ? "primary" : "secondary",
    ...[pt, eta, phi].map((value) => fixed(value, 3)),
  ]);
  const head = ["Tracks", "Stage", ...(hasEvents ? ["Event"] : []), "Particle", "Origin", "pT (GeV)", "η", "φ"];
  const note = "Up to 1,000 for each kind of track; the JSON lists all";
  return [bars, sized("wide", card("Lost particles", note, element("div.scroll.tall", table(head, rows))))];
}

const truthCards = () => (scores ? [scoreTable(), ...binnedScores(), ...lostParticles()] : []);
