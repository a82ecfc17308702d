// Why a pair was found: overlaid motion, matching frames, and curves of how much moves.
const GRID = 48;
const TURNS = ["", "mirrored", "flipped", "turned", "turned and mirrored", "turned", "turned", "turned and mirrored"];
const scratch = Object.assign(document.createElement("canvas"), { width: GRID, height: GRID });
const scratchContext = scratch.getContext("2d", { willReadFrequently: true });

// For each frame, how much each cell of a square grid changes around it, from 0 to 1.
function changesOf(clip) {
  const frames = clip.times.map((_, frame) => {
    clip.stretch(scratchContext, frame, 0, 0, GRID, GRID);
    return scratchContext.getImageData(0, 0, GRID, GRID).data;
  });
  return frames.map((pixels, frame) => {
    const next = frames[frame + 1] ?? frames[frame - 1] ?? pixels;
    const gap = (at) => Math.abs(pixels[at] - next[at]);
    const change = new Float32Array(GRID * GRID).map((_, i) => gap(4 * i) + gap(4 * i + 1) + gap(4 * i + 2));
    // Compression alone moves a cell about this much.
    const noise = 15;
    const peak = Math.max(4 * noise, ...change);
    return change.map((value) => Math.min(1, (1.6 * Math.max(0, value - noise)) / peak));
  });
}

// Where a cell lies after one of the eight ways to turn and mirror a picture.
function turned(cell, turn) {
  let [x, y] = [cell % GRID, Math.floor(cell / GRID)];
  if (turn & 1) x = GRID - 1 - x;
  if (turn & 2) y = GRID - 1 - y;
  return turn & 4 ? x * GRID + y : y * GRID + x;
}

class Motion {
  constructor(clips, link) {
    this.clips = clips;
    this.changes = clips.map(changesOf);
    const moments = [0.1, 0.3, 0.5, 0.7, 0.9].map((position) => this.at(position));
    const overlap = (turn) =>
      moments.reduce((sum, [a, b]) => sum + a.reduce((part, value, i) => part + value * b[turned(i, turn)], 0), 0);
    const scores = TURNS.map((_, turn) => overlap(turn) * (turn ? 1 : 1.3));
    // Under another camera the best of eight turns would be mere chance.
    this.turn = link.kind === "copy" || drawnAs(link) === "frames" ? scores.indexOf(Math.max(...scores)) : 0;
  }

  at(position) {
    return this.clips.map((clip, side) => this.changes[side][clip.frameAt(position)]);
  }

  // Test's motion is magenta and train's is green, so that shared motion is white.
  draw(context, position, box) {
    const [ours, theirs] = this.at(position);
    const picture = new ImageData(GRID, GRID);
    ours.forEach((value, i) => picture.data.set([255 * value, 255 * theirs[turned(i, this.turn)], 255 * value, 255], 4 * i));
    scratchContext.putImageData(picture, 0, 0);
    context.drawImage(scratch, ...box);
  }
}

function drawMatchingFrames(clips) {
  const columns = clips[0].aspect > 1.2 ? 8 : 12;
  const width = 1600 / columns;
  const height = Math.min(150, (width - 4) / clips[0].aspect);
  const context = blank($("reason"), columns * width, clips.length * (height + 4), null);
  clips.forEach((clip, side) => {
    for (let column = 0; column < columns; column++) {
      const box = clip.draw(context, (column + 0.5) / columns, column * width, side * (height + 4), width - 4, height);
      context.strokeStyle = "#8888";
      context.strokeRect(...box);
    }
  });
  $("reason-name").textContent = clips[1] ? "The same moments: test above, train below" : "Frames of the overlap";
}

function drawRhythms(clips) {
  const [width, height] = [1600, 150];
  const context = blank($("reason"), width, height, null);
  clips.forEach((clip, side) => {
    const step = width / (clip.curve.length - 1);
    const points = clip.curve.map((value, at) => [at * step, height - 4 - (value * (height - 8)) / 99]);
    polyline(context, points, side ? TONES.train : TONES.test, side ? 3 : 6);
  });
  $("reason-name").textContent = `How much moves through the overlap${clips[1] ? ": test in magenta, train in green" : ""}`;
}
