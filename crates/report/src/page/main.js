// Puts the page together.

function masthead() {
  const name = report.detector ?? summary.detector ?? "Tracks";
  document.title = `${name} – Driftline report`;
  const { tracks: found, occupancy, vertices, calo } = figures;
  const tiles = [
    ["Events", summary.events ?? report.sampled.events?.of],
    ["TPC clusters", occupancy.tpc?.hits],
    ["TPC tracks", found.tpc?.count],
    ["Silicon hits", occupancy.its?.hits],
    ["Silicon tracks", found.its?.count],
    ["Vertices", vertices?.count],
    ["Calorimeter clusters", calo?.count],
  ].filter(([, value]) => known(value)).map(([title, value]) => [title, count(value)]);
  if (scored.length) tiles.push([`${scored[0].name} efficiency`, percent(scored[0].efficiency, 1)]);
  if (known(summary.reconstruct_seconds)) tiles.push(["Reconstructed in", duration(summary.reconstruct_seconds)]);
  const origin = [summary.input, summary.backend && `${summary.backend} (${summary.device})`].filter(Boolean).join(" · ");
  return element(
    "header",
    element("div", element("p.brand", "Driftline report"), element("h1", name), element("p.origin", origin)),
    element("dl", tiles.map(([title, value]) => element("div", element("dt", title), element("dd", value)))),
  );
}

const warnings = [summary.warnings ?? [], report.notes, scores?.notes ?? []].flat();
if (warnings.length) main.append(element("ul.warnings", warnings.map((warning) => element("li", String(warning)))));
section("Event display", eventDisplay());
section("Against the truth", truthCards());
section("Tracks", trackCards());
section("Occupancy", occupancyCards());
section("Vertices", vertexCards());
section("Calorimeter", caloCards());
section("The run", runCards());
const made = [summary.version && `Reconstructed by Driftline ${summary.version}`, summary.checksum && `checksum ${summary.checksum}`, "plots by plotly.js"];
document.body.append(masthead(), navigation, main, element("footer", made.filter(Boolean).join(" · ")));
for (const draw of pending) {
  await draw();
  // The page answers to its reader between two plots.
  await new Promise((resume) => setTimeout(resume));
}
document.body.dataset.ready = "";
