// Draws objects' tracks, and lays one clip's on the other's. Points are in thousandths of the longer side.
// A track further off than this belongs to no partner.
const UNPAIRED = 60;

function drawTracks(context, tracks, [x, y, width, height], colour, thickness) {
  const scale = Math.max(width, height) / 1000;
  for (const track of tracks) {
    const points = track.map((p) => p && [x + width / 2 + p[0] * scale, y + height / 2 + p[1] * scale]);
    polyline(context, points, colour, thickness);
  }
}

// The least-squares homography for pairs of [test, train] tracks, as a function of a train point.
function fitCamera(pairs) {
  // A little pull towards zero settles what tracks along one line leave open.
  const rows = Array.from({ length: 8 }, (_, i) => Array.from({ length: 9 }, (_, j) => (i === j ? 1e-5 : 0)));
  for (const [test, train] of pairs) {
    test.forEach((point, at) => {
      if (!point || !train[at]) return;
      const [x, y, u, v] = [...point, ...train[at]].map((value) => value / 1000);
      for (const terms of [[u, v, 1, 0, 0, 0, -u * x, -v * x, x], [0, 0, 0, u, v, 1, -u * y, -v * y, y]]) {
        rows.forEach((row, i) => terms.forEach((term, j) => (row[j] += terms[i] * term)));
      }
    });
  }
  rows.forEach((pivot, i) => {
    for (const row of rows.filter((other) => other !== pivot)) {
      const factor = row[i] / pivot[i];
      pivot.forEach((value, j) => (row[j] -= factor * value));
    }
  });
  const [a, b, c, d, e, f, g, h] = rows.map((row, i) => row[8] / row[i]);
  return ([u, v]) => [a * u + b * v + 1000 * c, d * u + e * v + 1000 * f].map((n) => n / (1 + (g * u + h * v) / 1000));
}

function distance(a, b) {
  const gaps = a.flatMap((p, at) => (p && b[at] ? [Math.hypot(p[0] - b[at][0], p[1] - b[at][1])] : []));
  return gaps.length ? Math.min(UNPAIRED, gaps.reduce((sum, gap) => sum + gap) / gaps.length) : UNPAIRED;
}

// Train's tracks as the test camera would see them. Every two pairs of objects are tried as partners.
function alignTracks(tests, trains) {
  const singles = tests.flatMap((test) => trains.map((train) => [test, train]));
  const doubles = singles.flatMap((a, at) => singles.slice(at).filter((b) => a[0] !== b[0] && a[1] !== b[1]).map((b) => [a, b]));
  const attempt = (pairs) => {
    const camera = fitCamera(pairs);
    const moved = trains.map((track) => track.map((point) => point && camera(point)));
    const gaps = tests.map((test) => moved.map((track) => distance(test, track)));
    const closest = gaps.map((row) => Math.min(...row));
    const partners = tests.flatMap((test, i) => (closest[i] < UNPAIRED ? [[test, trains[gaps[i].indexOf(closest[i])]]] : []));
    return { moved, partners, error: closest.reduce((sum, gap) => sum + gap) };
  };
  const tries = (doubles.length ? doubles : singles.map((pair) => [pair])).map(attempt);
  const best = tries.sort((a, b) => a.error - b.error)[0];
  return best?.partners.length ? attempt(best.partners).moved : trains;
}
