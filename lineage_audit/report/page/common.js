// The report's data, and helpers. Names reach the page only as text nodes.
const $ = (id) => document.getElementById(id);
const DATA = JSON.parse($("data").textContent);
const LEAKS = ["exact", "copy", "rerender"];
const TONES = { test: "#d6249f", train: "#12934a" };

const FINDINGS = DATA.rows.map((row) => {
  const name = (at) => DATA.names[at];
  const [test, split, otherwise, camera, trainCamera, digest, accepted, family, panes, links] = row;
  return {
    test: name(test),
    split: name(split),
    otherwise: name(otherwise),
    cameras: [name(camera), name(trainCamera)],
    digest,
    accepted,
    family,
    panes: panes.map((at) => DATA.panes[at]),
    // The first link is the one whose pictures are here.
    links: links.map(([train, trainSplit, kind, evidence, p, testSpan, trainSpan, decision]) => ({
      train: name(train),
      split: name(trainSplit),
      kind: name(kind),
      evidence: name(evidence),
      p,
      spans: [testSpan, trainSpan],
      decision: decision === null ? null : name(decision),
    })),
  };
});

const drawnAs = (link) => DATA.evidence[link.evidence]?.drawn_as ?? "frames";
const state = { rate: DATA.rates[DATA.rate].rate };
const passes = (link) => LEAKS.includes(link.kind) && link.p <= state.rate;
const flaggedLink = (f) => f.links.find((link) => (link.decision ? link.decision === "confirmed" : passes(link)));
const kindOf = (finding) => flaggedLink(finding)?.kind ?? finding.otherwise;
const number = (count) => count.toLocaleString("en-US");

function strengthOf(link) {
  if (link.kind === "exact") return "identical";
  if (!LEAKS.includes(link.kind)) return "not a leak";
  if (link.p === 0) return "verified";
  return `p = ${link.p < 0.001 ? link.p.toExponential(0) : link.p.toPrecision(2)}`;
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// One side of a finding, once its picture has loaded. Positions run from 0 to 1 through the overlap.
class Clip {
  static async load(finding, side) {
    const pane = finding.panes[side];
    if (!pane) return null;
    const strip = DATA.strips[pane.strip];
    const image = new Image();
    await new Promise((resolve) => {
      image.onload = image.onerror = resolve;
      image.src = `data:image/jpeg;base64,${strip.image}`;
    });
    return Object.assign(new Clip(), pane, strip, { image, span: finding.links[0].spans[side] });
  }

  timeAt(position) {
    return this.span[0] + position * (this.span[1] - this.span[0]);
  }

  frameAt(position) {
    const gaps = this.times.map((time) => Math.abs(time - this.timeAt(position)));
    return gaps.indexOf(Math.min(...gaps));
  }

  stretch(context, frame, x, y, width, height) {
    const rows = this.image.height / this.times.length;
    context.imageSmoothingQuality = "high";
    context.drawImage(this.image, 0, frame * rows, this.image.width, rows, x, y, width, height);
  }

  // Draws the frame within the box, undistorted, and returns where it went.
  draw(context, position, x, y, width, height) {
    const w = Math.min(width, height * this.aspect);
    const box = [x + (width - w) / 2, y + (height - w / this.aspect) / 2, w, w / this.aspect];
    this.stretch(context, this.frameAt(position), ...box);
    return box;
  }
}

function blank(canvas, width, height, colour = "#0d1014") {
  const context = Object.assign(canvas, { width, height }).getContext("2d");
  if (colour) {
    context.fillStyle = colour;
    context.fillRect(0, 0, width, height);
  }
  return context;
}

function polyline(context, points, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  context.beginPath();
  points.forEach((point, at) => point && context[points[at - 1] ? "lineTo" : "moveTo"](...point));
  context.stroke();
}
