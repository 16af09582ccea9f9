// Chooses what the display shows: an event, or a window of time.

/** With more tracks, a long frame opens at its busiest moment. */
const CROWD = 1500;

/** The first and last event's place, or time in µs. */
let moments = [-Infinity, Infinity];
const isNow = (moment) => !(moment < moments[0] || moment > moments[1]);

function stepper(name, sign, onStep) {
  return Object.assign(element("button", sign < 0 ? "‹" : "›"), { ariaLabel: name, title: name, onclick: () => onStep(sign) });
}

function eventPicker(onChange) {
  const options = scene.events.map((event) => element("option", event));
  const list = Object.assign(element("select", options), { ariaLabel: "Event" });
  const show = (place) => {
    list.selectedIndex = Math.max(0, Math.min(options.length - 1, place));
    moments = [list.selectedIndex, list.selectedIndex];
  };
  const move = (sign) => onChange(show(list.selectedIndex + sign));
  list.onchange = () => move(0);
  show(tracks[0]?.moment ?? 0);
  return element("div.bar", element("span", "Event"), stepper("Previous event", -1, move), list, stepper("Next event", 1, move));
}

function timeWindow(onChange) {
  const { edges, counts } = scene.timeline;
  const whole = [edges[0], edges.at(-1)];
  const strip = element("div.timeline");
  const fields = ["From (µs)", "To (µs)"].map((ariaLabel) =>
    Object.assign(element("input"), { type: "number", step: "any", ariaLabel }),
  );
  const band = ([x0, x1], fillcolor, more) => ({ type: "rect", yref: "paper", x0, x1, y0: 0, y1: 1, fillcolor, ...more });
  const complete = report.sampled.complete;
  const draw = () => {
    fields.forEach((field, end) => (field.value = moments[end].toFixed(1)));
    const shapes = [band(moments, "#5cc8ff22", { line: { color: "#5cc8ff", width: 1 } })];
    if (complete) shapes.push(band(complete, "#ffd166", { y0: 0.94, line: { color: "#ffd166", width: 3 } }));
    const bars = { type: "bar", x: centres(edges), y: counts, marker: { color: "#9db4cc" }, hoverinfo: "skip" };
    const layout = {
      font: { family: FONT, size: 11, color: "#8496aa" },
      paper_bgcolor: "#0000",
      plot_bgcolor: "#0000",
      margin: { l: 16, r: 16, t: 2, b: 20 },
      xaxis: { range: whole, ticksuffix: " µs", showgrid: false, zeroline: false, exponentformat: "none" },
      yaxis: { visible: false },
      bargap: 0,
      dragmode: false,
      shapes,
    };
    return Plotly.react(strip, [bars], layout, { responsive: true, staticPlot: true });
  };
  const show = (from, to) => {
    if (known(from) && known(to)) moments = [Math.min(from, to), Math.max(from, to)];
    draw();
    onChange();
  };
  // Long enough for the estimated times of one collision's TPC tracks.
  const brief = Math.min(12, (whole[1] - whole[0]) / 4);
  const around = (time) => [time - brief / 2, time + brief / 2];
  const timeAt = ({ clientX }) => {
    const box = strip.getBoundingClientRect();
    return whole[0] + ((clientX - box.left - 16) / (box.width - 32)) * (whole[1] - whole[0]);
  };
  strip.onpointerdown = (down) => {
    strip.setPointerCapture(down.pointerId);
    const chosen = (now) => [timeAt(down), timeAt(now)].sort((a, b) => a - b);
    strip.onpointermove = (now) => draw((moments = chosen(now)));
    strip.onpointerup = (up) => {
      strip.onpointermove = strip.onpointerup = null;
      show(...(Math.abs(up.clientX - down.clientX) > 3 ? chosen(up) : around(busiest(timeAt(up), 4 * (edges[1] - edges[0])))));
    };
  };
  for (const field of fields) field.onchange = () => show(...fields.map((each) => each.valueAsNumber));
  const times = tracks.map((track) => track.moment).sort((a, b) => a - b);
  /** The median time of the tracks near `time`. */
  const busiest = (time, reach) => {
    const near = times.filter((other) => Math.abs(other - time) <= reach);
    return near[near.length >> 1] ?? time;
  };
  // A step passes over empty time.
  const move = (sign) => {
    const width = moments[1] - moments[0];
    const next = sign > 0 ? times.find((time) => time > moments[1]) : times.findLast((time) => time < moments[0]);
    const edge = times.length ? next : moments[+(sign > 0)];
    show(edge, edge + sign * width);
  };
  const all = Object.assign(element("button", "Whole frame"), { onclick: () => show(...whole) });
  const peak = centres(edges)[counts.indexOf(Math.max(...counts))];
  const opening = complete ? busiest(0.5 * sum(complete), complete[1] - complete[0]) : busiest(peak, edges[1] - edges[0]);
  moments = tracks.length > CROWD || !tracks.length ? around(opening) : whole;
  pending.push(draw);
  const hint = element("span.hint", "Click or drag in the strip.", complete && " Under the yellow mark it has every track.");
  const controls = [stepper("Earlier", -1, move), fields[0], "to", fields[1], "µs", stepper("Later", 1, move), all];
  return element("div", element("div.bar", element("span", "Time window"), controls, hint), strip);
}

/** An unused hit of the chosen moments, or null. A drifting one is placed as if from a collision at their middle. */
function unusedHit(place) {
  const [point, moment] = [unusedHits.at(place), unusedMoments[place]];
  if (place >= scene.drifting) return isNow(moment) ? point : null;
  const [length, velocity] = scene.drift;
  const drift = (moment - (scene.timeline ? 0.5 * sum(moments) : 0)) * velocity;
  return drift >= 0 && drift <= length ? [point[0], point[1], Math.sign(point[2]) * (length - drift)] : null;
}

function momentControls(onChange) {
  if (scene.events.length) return eventPicker(onChange);
  return scene.timeline && timeWindow(onChange);
}
