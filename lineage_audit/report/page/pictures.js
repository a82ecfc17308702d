// Where frames come from: strips inside the page or, when it is served, the real clips.
const CHUNK_SECONDS = 2;
// Of JPEG text, for each clip on show.
const REEL_BYTES = 200e6;

async function decoded(base64) {
  const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${base64}` });
  await image.decode();
  return image;
}

function nearest(times, time) {
  const gaps = times.map((each) => Math.abs(each - time));
  return gaps.indexOf(Math.min(...gaps));
}

class Strip {
  // Null if there is no picture. `ifServed` names what to ask for where the page holds nothing better.
  static async load(link, side, ifServed) {
    let strip = PREVIEWS.strips[paneOf(link, side)?.strip];
    const wanting = !strip || strip.sketch || (strip.stills && ifServed === "strip");
    if (DATA.served && wanting) strip = await ask(`${ifServed}/${link.id}/${side}`).catch(() => strip);
    return strip ? Object.assign(new Strip(), strip, { image: await decoded(strip.image) }) : null;
  }

  // The usual seconds between its frames.
  get interval() {
    const gaps = this.times.slice(1).map((time, at) => time - this.times[at]);
    return gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 0;
  }

  frameAt(time) {
    const [at, height] = [nearest(this.times, time), this.image.height / this.times.length];
    return { image: this.image, top: at * height, height, time: this.times[at], aspect: this.aspect };
  }
}

// Every frame of a real clip at its own size, fetched a little ahead of playback.
class Reel {
  interval = 0;
  chunks = new Map();
  bytes = 0;

  static async load(link, side) {
    const reel = Object.assign(new Reel(), { address: `frames/${link.id}/${side}` });
    const times = link.pieces.flatMap((piece) => piece.slice(2 * side, 2 * side + 2));
    reel.span = [Math.min(...times), Math.max(...times)];
    const { aspect, changed } = await reel.chunk(times[0]);
    return Object.assign(reel, { aspect, changed, way: times[1] < times[0] ? -1 : 1 });
  }

  chunk(time) {
    const at = Math.floor(Math.max(this.span[0], Math.min(this.span[1] - 0.002, time)) / CHUNK_SECONDS);
    if (!this.chunks.has(at)) {
      if (this.bytes > REEL_BYTES) Object.assign(this, { chunks: new Map(), bytes: 0 });
      const coming = ask(`${this.address}/${at}`);
      coming.then(({ images }) => images.forEach((image) => (this.bytes += image.length)), () => {});
      this.chunks.set(at, coming);
    }
    return this.chunks.get(at);
  }

  async frameAt(time) {
    const { times, images, aspect } = await this.chunk(time);
    this.chunk(time + this.way * CHUNK_SECONDS);
    const at = nearest(times, time);
    if (this.last?.time !== times[at]) {
      const image = await decoded(images[at]);
      this.last = { image, top: 0, height: image.height, time: times[at], aspect };
    }
    return this.last;
  }
}

const paneOf = (link, side) => PREVIEWS.panes[PREVIEWS.pairs[link.id]?.[side]];
const overlapOf = (link) => link.pieces.reduce((sum, [start, stop]) => sum + stop - start, 0) || 0.001;

// A position runs from 0 to 1 through the pieces of a match. Gives its piece, and its time in each clip.
function momentAt(link, position) {
  let [left, at] = [position * overlapOf(link), 0];
  const length = () => link.pieces[at][1] - link.pieces[at][0];
  for (; at + 1 < link.pieces.length && left >= length(); at++) left -= length();
  const spans = [link.pieces[at].slice(0, 2), link.pieces[at].slice(2)];
  return { spans, times: spans.map(([start, stop]) => start + (left / (length() || 1)) * (stop - start)) };
}

// The frames of both clips at a position. The one with fewer frames leads, so that the two stay in step.
async function framesAt(clips, link, position) {
  const { spans, times } = momentAt(link, position);
  const frames = await Promise.all(clips.map((clip, side) => clip?.frameAt(times[side])));
  if (!frames.every(Boolean)) return frames;
  const [first, second] = spans.map(([start, stop], side) => (frames[side].time - times[side]) / (stop - start || 1));
  const [follower, late] = Math.abs(first) >= Math.abs(second) ? [1, first] : [0, second];
  frames[follower] = await clips[follower].frameAt(times[follower] + late * (spans[follower][1] - spans[follower][0]));
  return frames;
}

// `part` is the left, top, right and bottom of what to draw, as shares of the frame.
function stretch(context, { image, top, height }, box, [x0, y0, x1, y1] = [0, 0, 1, 1]) {
  context.imageSmoothingQuality = "high";
  context.drawImage(image, x0 * image.width, top + y0 * height, (x1 - x0) * image.width, (y1 - y0) * height, ...box);
}

function fitted(aspect, x, y, width, height) {
  const w = Math.min(width, height * aspect);
  return [x + (width - w) / 2, y + (height - w / aspect) / 2, w, w / aspect];
}

// Draws the frame within the box, undistorted, and returns where it went.
function drawFrame(context, frame, ...within) {
  const box = fitted(frame.aspect, ...within);
  stretch(context, frame, box);
  return box;
}

// They load one after another, so that a served page's playback never waits behind many.
let thumbnails = Promise.resolve();

function thumbnail(link, side) {
  const canvas = element("canvas");
  const context = blank(canvas, 128, 96);
  thumbnails = thumbnails.then(async () => {
    const strip = canvas.isConnected && (await Strip.load(link, side, "still"));
    if (strip) drawFrame(context, strip.frameAt(momentAt(link, 0.5).times[side]), 0, 0, 128, 96);
  }).catch(console.error);
  return canvas;
}
