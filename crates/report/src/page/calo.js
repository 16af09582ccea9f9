// The calorimeter's cells and clusters.

const CALO_COLOUR = "#8a4fc7";

/** One event's towers, with a ring for each cluster. */
function caloMap({ coordinates, x_edges, y_edges }, { towers, clusters }) {
  const isPlane = coordinates[0] === "x";
  const quantity = isPlane ? "E" : "E<sub>T</sub>";
  const top = Math.log10(Math.max(1e-9, ...towers.map((row) => Math.max(...row))));
  const marks = range(30, -20).map((half) => +(10 ** Math.floor(half / 2) * (half % 2 ? 3 : 1)).toPrecision(1));
  const cells = {
    ...heat({ x_edges, y_edges, counts: towers }, "GeV"),
    z: towers.map((row) => row.map((value) => (value > 10 ** (top - 2.3) ? Math.log10(value) : null))),
    zmin: top - 2.3,
    zmax: top,
    colorscale: ["#fff", ...DENSITY].map((colour, at) => [at / DENSITY.length, colour]),
    colorbar: { thickness: 9, outlinewidth: 0, title: { text: `${quantity} (GeV)` }, tickvals: marks.map(Math.log10), ticktext: marks.map(String) },
  };
  const [x, y, values] = range(3).map((at) => clusters.map((cluster) => cluster[at]));
  const size = values.map((value) => 5 + 30 * Math.sqrt(Math.max(0, value / values[0]) || 0));
  const rings = {
    x,
    y,
    customdata: values,
    mode: "markers",
    marker: { symbol: "circle-open", size, color: INK, opacity: 0.7, line: { width: 1 } },
    hovertemplate: `Cluster at %{x:.3~f}, %{y:.3~f}: ${quantity} %{customdata:.4~g} GeV<extra></extra>`,
  };
  const frame = (edges) => ({ range: [edges[0], edges.at(-1)], showgrid: false, constrain: "domain" });
  return {
    traces: [cells, rings],
    showlegend: false,
    xaxis: axis(isPlane ? "x (cm)" : "η", frame(x_edges)),
    yaxis: axis(isPlane ? "y (cm)" : "φ (rad)", { ...frame(y_edges), scaleanchor: "x" }),
  };
}

function caloEvents(calo) {
  const { events, sampled_events: { shown, of } } = calo;
  if (!events.length) return null;
  const list = Object.assign(element("select", events.map(({ event }) => element("option", event))), { ariaLabel: "Calorimeter event" });
  const status = element("span");
  const note = "Colours: the cells of all layers, summed in towers. Rings: clusters, larger for stronger ones";
  const node = plot("Cells and clusters", note, () => {
    const event = events[list.selectedIndex];
    const marked = event.clusters.length < event.count ? `, of which the ${event.clusters.length} strongest are marked` : "";
    const sample = shown < of ? ` The page holds the first ${shown} of ${count(of)} events; the spectra use all.` : "";
    status.textContent = `Clusters: ${count(event.count)}${marked}.${sample}`;
    return caloMap(calo, event);
  });
  list.onchange = node.redraw;
  node.querySelector(".plot").classList.add("high");
  node.append(element("div.bar", of > 1 && [element("span", "Event"), list], status));
  return sized("full", node);
}

function caloCards() {
  const calo = figures.calo;
  if (!calo) return [];
  const energies = (title) => axis(title, { type: "log", dtick: 1 });
  const isPlane = calo.coordinates[0] === "x";
  return [
    caloEvents(calo),
    single("Energy of the clusters", calo.energy, CALO_COLOUR, energies("Energy (GeV)"), "Clusters"),
    !isPlane && single("Transverse energy", calo.et, CALO_COLOUR, energies("E<sub>T</sub> (GeV)"), "Clusters"),
    spectrum("Cells in a cluster", [{ colour: CALO_COLOUR }], () => calo.cells, axis("Cells"), "Clusters", { type: "log", dtick: 1 }),
    !isPlane && calo.sampled_events.of > 1 && density("Clusters of all events", calo.eta_phi, axis("η"), axis("φ (rad)"), "clusters", false),
  ];
}
