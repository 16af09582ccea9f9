// The display's points and lines, and which track lies under the pointer.

const scene = report.scene;
/** The most points through which one track's line is drawn, unless it curls. */
const LINE_POINTS = 24;

const bytes = (base64) => Uint8Array.from(atob(base64), (sign) => sign.charCodeAt(0)).buffer;

function unpacked({ steps, base64 }) {
  const numbers = new Int16Array(bytes(base64));
  return { length: numbers.length / 3, at: (place) => steps.map((step, axis) => step * numbers[3 * place + axis]) };
}

const trackHits = unpacked(scene.hits);
const unusedHits = unpacked(scene.unused);
const unusedMoments = new Float32Array(bytes(scene.unused_moments));
const range = (length, start = 0) => Array.from({ length }, (_, at) => start + at);

/** The least and greatest x, y and z. */
function boundsOf(points) {
  const bounds = range(3).map(() => [Infinity, -Infinity]);
  for (const point of points) {
    bounds.forEach((ends, axis) => ([ends[0], ends[1]] = [Math.min(ends[0], point[axis]), Math.max(ends[1], point[axis])]));
  }
  return bounds.map((ends) => (ends[0] <= ends[1] ? ends : [-1, 1]));
}

const outlinePoints = Object.values(scene.outline).flat(2);
/** The points that a view must hold. */
const everything = outlinePoints.length
  ? outlinePoints
  : [...[trackHits, unusedHits].flatMap((hits) => range(hits.length).map(hits.at)), ...scene.vertices];
const outerRadius = Math.max(1, ...boundsOf(everything)[0].map(Math.abs));

/** Where a fit without hits leads, for at most half a turn. */
function helix([x, y, z, phi, tanLambda, qOverPt]) {
  if (![x, y, z, phi, tanLambda].every(known)) return [];
  const curvature = -0.00299792458 * scene.bz * qOverPt;
  const step = Math.min(outerRadius, Math.PI / Math.abs(curvature)) / LINE_POINTS;
  return range(LINE_POINTS).map((at) => {
    const [point, angle] = [[x, y, z], phi + curvature * step * (at + 0.5)];
    [x, y, z] = [x + step * Math.cos(angle), y + step * Math.sin(angle), z + step * tanLambda];
    return point;
  });
}

let firstHit = 0;
const tracks = scene.tracks.map((track) => {
  const [x, y, z, phi, tanLambda, qOverPt, dedx, chi2, ndf] = track.fit ?? [];
  const [silicon, tpc] = track.hits;
  const places = range(sum(track.hits), firstHit);
  firstHit += places.length;
  const pt = qOverPt ? 1 / Math.abs(qOverPt) : null;
  const stride = Math.min(Math.ceil(tpc / LINE_POINTS), pt && pt < 0.15 ? 3 : 6);
  const isKept = (_, at) => at < silicon || at === silicon + tpc - 1 || (at < silicon + tpc && (at - silicon) % stride === 0);
  const start = track.table === "tracks" && silicon && ndf ? [[x, y, z]] : [];
  const line = places.length ? [...start, ...places.filter(isKept).map(trackHits.at)] : helix(track.fit ?? []);
  // A tracklet's z is too coarse for the line to go through it.
  const tracklets = places.slice(silicon + tpc);
  return { ...track, places, tracklets, line, x, y, z, phi, tanLambda, qOverPt, pt, dedx, chi2, ndf };
});

/** The track whose line passes nearest to a pixel, if any comes within reach. */
function nearestTrack(shown, lineOf, project, [x, y]) {
  let [nearest, least] = [null, 12];
  for (const track of shown) {
    const pixels = lineOf(track).map(project);
    pixels.forEach((end, at) => {
      const start = pixels[at - 1];
      if (!start) return;
      const [dx, dy] = [end[0] - start[0], end[1] - start[1]];
      const along = Math.max(0, Math.min(1, ((x - start[0]) * dx + (y - start[1]) * dy) / (dx * dx + dy * dy || 1)));
      const distance = Math.hypot(start[0] + along * dx - x, start[1] + along * dy - y);
      if (distance < least) [nearest, least] = [track, distance];
    });
  }
  return nearest;
}
