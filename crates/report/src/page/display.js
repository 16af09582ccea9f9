// The event display.

const NIGHT = "#0b1119";
const GREY = "#8fa3b8";
const RAINBOW = ["#7a6cf0", "#3fa0ff", "#2fd6c3", "#a5e84e", "#ffcf40", "#ff6a5c"];

/** Classes between rising limits. */
function graded(limits, value, unit) {
  const names = [`< ${limits[0]}`, ...limits.map((low, at) => (limits[at + 1] ? `${low}–${limits[at + 1]}` : `> ${low} ${unit}`))];
  const classOf = (track) => (value(track) > 0 ? limits.filter((limit) => value(track) >= limit).length : -1);
  return { classes: names.map((name, at) => [name, RAINBOW[at]]), classOf };
}

const losses = tracks.map((track) => track.dedx).filter(Boolean).sort((a, b) => a - b);
const COLOURINGS = Object.fromEntries(
  Object.entries({
    pT: graded([0.2, 0.35, 0.6, 1, 2], (track) => track.pt, "GeV"),
    Charge: {
      classes: [["negative", RAINBOW[1]], ["positive", RAINBOW[5]]],
      classOf: (track) => (track.qOverPt ? +(track.qOverPt > 0) : -1),
    },
    "dE/dx": graded([0.85, 1, 1.2, 1.6, 2.5], (track) => track.dedx / losses[losses.length >> 1], "× the median"),
    Detector: {
      classes: [["silicon", "#ffb454"], ["TPC", RAINBOW[1]], ["both", RAINBOW[2]]],
      classOf: ({ hits }) => (hits[0] > 0) + 2 * (hits[1] > 0) - 1,
    },
    Truth: {
      classes: [["good", "#3fa0ff"], ["clone", RAINBOW[4]], ["fake", RAINBOW[5]]],
      classOf: (track) => ["good", "clone", "fake"].indexOf(track.truth?.name),
    },
  }).filter(([, { classOf }]) => tracks.some((track) => classOf(track) >= 0)),
);

const VIEWS = {
  "3D": { eye: { x: 1.3, y: -1.1, z: 0.5 }, center: { x: 0, y: 0, z: -0.06 }, projection: { type: "perspective" } },
  End: { eye: { x: 2, y: 0, z: 0 }, center: { x: 0, y: 0, z: 0 }, projection: { type: "orthographic" } },
  Side: { eye: { x: 0, y: -2, z: 0 }, center: { x: 0, y: 0, z: 0 }, projection: { type: "orthographic" } },
};

function describeTrack(track) {
  const { truth, hits } = track;
  const rows = [
    ["pT", fixed(track.pt, 3, "GeV")],
    ["Charge", track.qOverPt ? (track.qOverPt > 0 ? "+" : "−") : "–"],
    ["η", fixed(known(track.tanLambda) ? Math.asinh(track.tanLambda) : null, 3)],
    ["φ", fixed(track.phi, 3, "rad")],
    ...["x", "y", "z"].map((axis) => [axis, fixed(track[axis], 3, "cm")]),
    ["Time", scene.timeline ? fixed(track.moment, 2, "µs") : "–"],
    ["dE/dx", fixed(track.dedx, 1)],
    ["χ² / ndf", known(track.chi2) ? `${track.chi2.toFixed(1)} / ${count(track.ndf)}` : "–"],
    ...["Silicon hits", "TPC clusters", "TRD tracklets"].map((name, at) => [name, hits[at] ? count(hits[at]) : "–"]),
    ["Truth", truth?.name ?? "–"],
    ["Particle", truth?.particle_id ?? "–"],
    ["True pT", fixed(truth?.true_pt, 3, "GeV")],
  ];
  const positions = track.places.map((place) => trackHits.at(place).map((value) => value.toFixed(2)));
  return [
    element("h3", `Track ${track.id}`),
    element("p", `of ${track.table}`),
    table(null, rows.filter(([, value]) => value !== "–")),
    positions.length > 0 && element("details", element("summary", "Its hits (cm)"), table(["x", "y", "z"], positions)),
  ].filter(Boolean);
}

function sampleNote() {
  const { tracks: kept, events, unused_hits, vertices, complete } = report.sampled;
  const parts = Object.entries({ events, tracks: kept, "unused hits": unused_hits, vertices })
    .filter(([, part]) => part?.shown < part?.of)
    .map(([noun, { shown, of }]) => `${noun === "events" ? "the first " : ""}${count(shown)} of ${count(of)} ${noun}`);
  if (!parts.length) return "The display holds all tracks, hits and vertices.";
  const whole = complete ? ` It has every track from ${complete.map((time) => time.toFixed(1)).join(" to ")} µs.` : "";
  return `The display holds a sample: ${parts.join(", ")}.${whole} All other figures use everything.`;
}

function eventDisplay() {
  if (!tracks.length && !unusedHits.length && !scene.vertices.length) return null;
  const [target, details, legend, status] = ["div.space", "aside.details", "div.legend", "div.status"].map((name) => element(name));
  const state = { view: "3D", colouring: Object.keys(COLOURINGS)[0], revision: 1, selected: null, shown: [] };
  const layers = { Outline: true, Hits: false, "Unused hits": !tracks.length, "Zoom to silicon": false };

  function bounds() {
    const ends = layers["Zoom to silicon"] ? boundsOf(scene.outline.silicon.flat()) : everything;
    return ends.map(([low, high]) => [low - 0.08 * (high - low) - 0.1, high + 0.08 * (high - low) + 0.1]);
  }

  function traces() {
    const { classes, classOf } = COLOURINGS[state.colouring] ?? { classes: [], classOf: () => -1 };
    const { selected, shown } = state;
    const [width, opacity] = [shown.length > 600 ? 1.5 : 2.5, selected ? 0.3 : shown.length > 600 ? 0.75 : 1];
    const all = [["unknown", GREY], ...classes].map(([name, colour], at) => {
      const members = shown.filter((track) => classOf(track) === at - 1);
      const key = element("span", element("i"), name);
      key.firstChild.style.background = colour;
      const hits = members.flatMap((track) => (layers.Hits ? track.places : track.tracklets)).map(trackHits.at);
      const drawn = [strokes(members.map((track) => track.line), colour, width, opacity), dots(hits, { size: shown.length > 600 ? 1 : 1.6, color: colour, opacity })];
      return { key: (at > 0 || (members.length > 0 && classes.length > 0)) && key, drawn };
    });
    legend.replaceChildren(...all.map(({ key }) => key).filter(Boolean));
    const { tpc, silicon, trd } = scene.outline;
    const outline = [strokes(trd, "#31445b", 1.5), strokes(tpc, "#6b8bb0", 2), strokes(silicon, "#9a8460", 1.5)];
    const unused = layers["Unused hits"] ? range(unusedHits.length).map(unusedHit).filter(Boolean) : [];
    const vertices = scene.vertices.filter((vertex) => isNow(vertex[3] ?? NaN));
    const counts = [[shown, "tracks"], [vertices, "vertices"], [unused, "unused hits"]].filter(([list], at) => list.length || !at);
    status.textContent = counts.map(([list, noun]) => `${noun}: ${count(list.length)}`).join(" · ");
    const chosen = selected ? [strokes([selected.line], "#fff", 5), dots(selected.places.map(trackHits.at), { size: 2.8, color: "#ffe27a" })] : [];
    return [
      ...(layers.Outline ? [...outline, axisNames()] : []),
      dots(unused, { size: 1.3, color: GREY, opacity: 0.6 }),
      ...all.flatMap(({ drawn }) => drawn),
      dots(vertices, { size: 2.5, color: "#fff", symbol: "diamond" }),
      ...chosen,
    ].filter((trace, at) => trace.x.length || !at);
  }

  /** Each at the positive end of its axis. */
  function axisNames() {
    const places = range(3).map((along) => bounds().map(([low, high], axis) => low + (high - low) * (axis === along ? 0.97 : 0.5)));
    return { ...coordinates(places), mode: "text", text: ["x", "y", "z"], textposition: "middle center", textfont: { color: GREY, size: 13 } };
  }

  function draw() {
    state.shown = tracks.filter((track) => isNow(track.moment));
    if (!state.shown.includes(state.selected)) state.selected = null;
    details.hidden = !state.selected;
    details.replaceChildren(...(state.selected ? describeTrack(state.selected) : []));
    const ranges = AXES.map((axis) => bounds()[axis]);
    const sizes = ranges.map(([low, high]) => high - low);
    const [xaxis, yaxis, zaxis] = ranges.map((ends) => ({ range: ends, visible: false, showspikes: false }));
    // An orthographic camera sees from -1 to 1, however far away it is.
    const across = Math.max(sizes[2], state.view === "End" ? sizes[1] : 0.55 * sizes[0]);
    const scale = state.view === "3D" ? (scene.outline.trd.length && !layers["Zoom to silicon"] ? 2.15 : 1.9) / Math.hypot(...sizes) : 2 / across;
    const [x, y, z] = sizes.map((size) => size * scale);
    const camera = structuredClone({ up: { x: 0, y: 0, z: 1 }, ...VIEWS[state.view] });
    const name = { text: label(report.detector ?? ""), font: { color: "#dfe8f2", size: 15 }, showarrow: false };
    const layout = {
      font: { family: FONT },
      paper_bgcolor: NIGHT,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      showlegend: false,
      uirevision: state.revision,
      annotations: [{ ...name, x: 0, y: 1, xshift: 13, yshift: -8, xanchor: "left", yanchor: "top" }],
      scene: { xaxis, yaxis, zaxis, camera, aspectmode: "manual", aspectratio: { x, y, z }, hovermode: false, dragmode: "turntable" },
    };
    const config = { ...PLOT_CONFIG, modeBarButtons: [["toImage", "tableRotation", "pan3d"]], toImageButtonOptions: { filename: "event", scale: 2 } };
    return Plotly.react(target, traces(), layout, config);
  }

  // Plotly's own picking mistakes neighbouring lines of a long trace, and needs a hover first.
  let pressed = null;
  target.addEventListener("pointerdown", (event) => (pressed = event), true);
  target.addEventListener("click", ({ clientX, clientY, target: clicked }) => {
    if (!pressed || clicked.closest(".modebar") || Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) > 4) return;
    state.selected = nearestTrack(state.shown, projection(target, bounds()), [clientX, clientY]);
    draw();
  }, true);

  const named = (options) => Object.fromEntries(Object.keys(options).map((name) => [name, name]));
  const offered = { "Unused hits": unusedHits.length, "Zoom to silicon": scene.outline.silicon.length && scene.outline.tpc.length };
  const switches = Object.keys(layers).filter((name) => offered[name] ?? true).map((name) => {
    const box = Object.assign(element("input"), { type: "checkbox", checked: layers[name] });
    box.onchange = () => draw((layers[name] = box.checked));
    return element("label", box, name);
  });
  const views = choice("View", named(VIEWS), (view) => draw(Object.assign(state, { view, revision: state.revision + 1 })));
  const colours = state.colouring && choice("Colour", named(COLOURINGS), (colouring) => draw((state.colouring = colouring)));
  const hint = element("div.hint", "Drag to turn, scroll to zoom, click a track");
  const controls = momentControls(draw);
  pending.push(draw);
  return element(
    "div.display.full",
    element("div.bar", views, colours, switches),
    element("div.stage", target, status, legend, hint, details),
    controls,
    element("p.sampled", sampleNote()),
  );
}
