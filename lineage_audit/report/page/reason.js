// Why a pair was found: overlaid motion, matching frames, and curves of how much moves.
const GRID = 48;
// Motion is the change over this long, or over one frame of a strip if that is longer.
const STEP_SECONDS = 0.15;
const TURNS = [0, 180, 90, 270].flatMap((turn) => [false, true].map((mirrored) => ({ turn, mirrored })));
const scratch = Object.assign(document.createElement("canvas"), { width: GRID, height: GRID });
const scratchContext = scratch.getContext("2d", { willReadFrequently: true });

// How much each cell of a square grid changes between two frames, from 0 to 1.
function changeOf(frames, part) {
  const [pixels, next] = frames.map((frame) => {
    stretch(scratchContext, frame, [0, 0, GRID, GRID], part);
    return scratchContext.getImageData(0, 0, GRID, GRID).data;
  });
  const gap = (at) => Math.abs(pixels[at] - next[at]);
  const change = new Float32Array(GRID * GRID).map((_, i) => gap(4 * i) + gap(4 * i + 1) + gap(4 * i + 2));
  // Compression alone moves a cell about this much.
  const noise = 15;
  const peak = Math.max(4 * noise, ...change);
  return change.map((value) => Math.min(1, (1.6 * Math.max(0, value - noise)) / peak));
}

// For both clips, the change at a position, within the part of the picture that they share.
async function changesAt(clips, link, position) {
  const { spans } = momentAt(link, position);
  const speed = Math.abs((spans[1][1] - spans[1][0]) / (spans[0][1] - spans[0][0])) || 1;
  const step = Math.max(STEP_SECONDS, 1.1 * clips[0].interval, (1.1 * clips[1].interval) / speed) / overlapOf(link);
  const start = Math.max(0, Math.min(position, 1 - 2 * step));
  const before = await framesAt(clips, link, start);
  const after = await framesAt(clips, link, Math.min(1, start + step));
  return clips.map((_, side) => changeOf([before[side], after[side]], link.framing?.boxes[side]));
}

// The cell of train that a cell of test shows, where train was mirrored and then turned clockwise.
function sourceOf(cell, { turn, mirrored }) {
  let [x, y] = [cell % GRID, Math.floor(cell / GRID)];
  for (let angle = 0; angle < turn; angle += 90) [x, y] = [y, GRID - 1 - x];
  return y * GRID + (mirrored ? GRID - 1 - x : x);
}

// The turn that the match found or, if it names none, the one that fits best.
async function turnOf(clips, link) {
  // Under another camera the best of eight turns would be mere chance.
  if (link.framing || (link.kind !== "copy" && drawnAs(link) !== "frames")) return link.framing ?? TURNS[0];
  const moments = await Promise.all([0.1, 0.3, 0.5, 0.7, 0.9].map((position) => changesAt(clips, link, position)));
  const overlap = (turn) =>
    moments.reduce((sum, [a, b]) => sum + a.reduce((part, value, i) => part + value * b[sourceOf(i, turn)], 0), 0);
  const scores = TURNS.map((turn, at) => overlap(turn) * (at ? 1 : 1.3));
  return TURNS[scores.indexOf(Math.max(...scores))];
}

// Test's motion is magenta and train's is green, so that shared motion is white.
function drawMotion(context, [ours, theirs], turn, box) {
  const picture = new ImageData(GRID, GRID);
  ours.forEach((value, i) => picture.data.set([255 * value, 255 * theirs[sourceOf(i, turn)], 255 * value, 255], 4 * i));
  scratchContext.putImageData(picture, 0, 0);
  context.drawImage(scratch, ...box);
}

// These two return their caption, and a function that draws.
async function matchingFrames(strips, link) {
  const columns = Math.min(strips[0].times.length, strips[0].aspect > 1.2 ? 8 : 12);
  const moments = Array.from({ length: columns }, (_, column) => framesAt(strips, link, (column + 0.5) / columns));
  const pairs = await Promise.all(moments);
  const width = 1600 / Math.max(8, columns);
  const height = Math.min(150, (width - 4) / strips[0].aspect);
  const draw = () => {
    const context = blank($("reason"), 1600, (strips[1] ? 2 : 1) * (height + 4), null);
    context.strokeStyle = "#8888";
    pairs.forEach((frames, column) => frames.filter(Boolean).forEach((frame, side) => {
      context.strokeRect(...drawFrame(context, frame, column * width, side * (height + 4), width - 4, height));
    }));
  };
  return [strips[1] ? "The same moments: test above, train below" : "Frames of the overlap", draw];
}

function rhythms(panes) {
  const [width, height] = [1600, 150];
  const draw = () => {
    const context = blank($("reason"), width, height, null);
    panes.filter(Boolean).forEach(({ curve }, side) => {
      const points = curve.map((value, at) => [(at * width) / (curve.length - 1), height - 4 - (value * (height - 8)) / 99]);
      polyline(context, points, TONES[SIDES[side]], side ? 3 : 6);
    });
  };
  return [`How much moves through the overlap${panes[1] ? ": test in magenta, train in green" : ""}`, draw];
}
