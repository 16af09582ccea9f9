// The event display.

/** While the view moves, at most so many tracks or dots of a kind are drawn. */
const [HASTY_TRACKS, HASTY_DOTS] = [2000, 15000];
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
  }).filter(([name, { classOf }]) => new Set(tracks.map(classOf).filter((at) => at >= 0)).size > +(name === "Detector")),
);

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
    element("p", `In the table “${track.table}”`),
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
  const [canvas, details, legend, status] = ["canvas.space", "aside.details", "div.legend", "div.status"].map((name) => element(name));
  Object.assign(canvas, { role: "img", ariaLabel: "Event display" });
  const camera = new Camera(canvas);
  const state = { view: "3D", colouring: Object.keys(COLOURINGS)[0], selected: null, shown: [], groups: [], unused: [], vertices: [] };
  const layers = { Outline: true, Hits: false, "Unused hits": !tracks.length, "Silicon only": false };
  const { tpc, silicon, trd } = scene.outline;
  const siliconBounds = boundsOf(silicon.flat());
  const isInView = (point) => !layers["Silicon only"] || siliconBounds.every(([low, high], axis) => point[axis] >= 1.1 * low && point[axis] <= 1.1 * high);
  const lineOf = (track) => (layers["Silicon only"] ? track.line.filter(isInView) : track.line);
  const hitsOf = (places) => places.map(trackHits.at).filter(isInView);

  /** Chooses what to show. */
  function gather() {
    const { classes, classOf } = COLOURINGS[state.colouring] ?? { classes: [], classOf: () => -1 };
    state.shown = tracks.filter((track) => isNow(track.moment) && (!layers["Silicon only"] || track.hits[0]));
    state.groups = [["unknown", GREY], ...classes].map(([name, colour], at) => {
      const members = state.shown.filter((track) => classOf(track) === at - 1);
      const key = element("span", element("i"), name);
      key.firstChild.style.background = colour;
      const hits = hitsOf(members.flatMap((track) => (layers.Hits ? track.places : track.tracklets)));
      return { key: (at > 0 || (members.length > 0 && classes.length > 0)) && key, colour, lines: members.map(lineOf), hits };
    });
    const dots = !layers.Hits && state.groups.some(({ hits }) => hits.length) && element("span", "Dots: TRD tracklets");
    legend.replaceChildren(...[...state.groups.map(({ key }) => key), dots].filter(Boolean));
    state.unused = layers["Unused hits"] ? range(unusedHits.length).map(unusedHit).filter((point) => point && isInView(point)) : [];
    state.vertices = scene.vertices.filter((vertex) => isNow(vertex[3] ?? NaN));
    const counts = Object.entries({ tracks: state.shown, vertices: state.vertices, "unused hits": state.unused });
    status.textContent = counts.filter(([, list], at) => list.length || !at).map(([noun, list]) => `${noun}: ${count(list.length)}`).join(" · ");
    select(state.shown.includes(state.selected) ? state.selected : null);
  }

  function select(track) {
    state.selected = track;
    details.hidden = !track;
    details.replaceChildren(...(track ? describeTrack(track) : []));
    paint();
  }

  function paint(isHasty = false) {
    const { selected, shown, groups, unused, vertices } = state;
    const painter = new Painter(camera);
    const thinned = (list, step) => (isHasty && step > 1 ? list.filter((_, at) => at % Math.ceil(step) === 0) : list);
    if (layers.Outline) {
      if (!layers["Silicon only"]) [[trd, "#26364a"], [tpc, "#4c6887"]].forEach(([lines, colour]) => painter.lines(lines, colour, 1));
      painter.lines(silicon, "#9a8460", 1, silicon.length > 60 ? 0.35 : 0.7);
    }
    painter.dots(thinned(unused, unused.length / HASTY_DOTS), GREY, 1.3, 0.6);
    // A line of one device pixel is drawn many times faster than a wider one.
    const width = shown.length > 600 ? 1 / devicePixelRatio : shown.length > 100 ? 1.1 : 1.6;
    const opacity = Math.max(0.3, Math.min(0.95, Math.sqrt((700 * devicePixelRatio * camera.zoom) / shown.length))) * (selected ? 0.4 : 1);
    for (const { colour, lines, hits } of groups) {
      painter.lines(thinned(lines, shown.length / HASTY_TRACKS), colour, width, opacity);
      painter.dots(thinned(hits, hits.length / HASTY_DOTS), colour, width + 1, opacity);
    }
    painter.dots(vertices, "#fff", 4);
    if (selected) {
      painter.lines([lineOf(selected)], "#fff", 2);
      painter.dots(hitsOf(selected.places), "#ffe27a", 3);
    }
    painter.signs();
  }

  let [frame, rest] = [0, 0];
  function move() {
    cancelAnimationFrame(frame);
    clearTimeout(rest);
    frame = requestAnimationFrame(() => {
      paint(true);
      rest = setTimeout(paint, 150);
    });
  }
  camera.listen(move, (pixel) => select(nearestTrack(state.shown, lineOf, camera.projection(), pixel)));
  const look = () => camera.frame(state.view, layers["Silicon only"] ? silicon.flat() : everything);

  const named = (options) => Object.fromEntries(Object.keys(options).map((name) => [name, name]));
  const offered = { Outline: outlinePoints.length, "Unused hits": unusedHits.length, "Silicon only": tpc.length && tracks.some(({ hits }) => hits[0]) };
  const switches = Object.keys(layers).filter((name) => offered[name] ?? true).map((name) => {
    const box = Object.assign(element("input"), { type: "checkbox", checked: layers[name] });
    box.onchange = () => {
      layers[name] = box.checked;
      if (name === "Silicon only") look();
      gather();
    };
    return element("label", box, name);
  });
  const views = choice("View", named(VIEWS), (view) => {
    state.view = view;
    look();
    paint();
  });
  const colours = state.colouring && choice("Colour", named(COLOURINGS), (colouring) => gather((state.colouring = colouring)));
  const button = (text, ariaLabel, onclick) => Object.assign(element("button", text), { ariaLabel, title: ariaLabel, onclick });
  const tools = element(
    "div.choice.tools",
    button("+", "Zoom in", () => move(camera.magnify(1.5))),
    button("−", "Zoom out", () => move(camera.magnify(1 / 1.5))),
    button("PNG", "Save the picture", () => Object.assign(element("a"), { href: canvas.toDataURL(), download: "event.png" }).click()),
  );
  const hint = element("div.hint", "Drag to turn, with Shift to move; scroll to zoom; click a track");
  const controls = momentControls(gather);
  pending.push(() => {
    look();
    gather();
    new ResizeObserver(() => paint()).observe(canvas);
  });
  return element(
    "div.display.full",
    element("div.bar", views, colours, switches, tools),
    element("div.stage", canvas, status, legend, hint, details),
    controls,
    element("p.sampled", sampleNote()),
  );
}
