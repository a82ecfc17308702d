// The report's data, and helpers. Names reach the page only as text nodes.
const $ = (id) => document.getElementById(id);
const DATA = JSON.parse($("data").textContent);
const PREVIEWS = JSON.parse($("previews").textContent);
const SIDES = ["test", "train"];
const TONES = { test: "#d6249f", train: "#12934a" };

const FINDINGS = DATA.rows.map((cells, row) => {
  const name = (at) => DATA.names[at];
  const [test, split, digest] = cells.slice(0, 3).map(name);
  const [accepted, family, scene, standings, links] = cells.slice(3);
  const finding = { test, split, digest, accepted, family, scene, standings };
  finding.links = links.map((link, place) => {
    const [train, split, digest, kind, evidence, camera, trainCamera, decision] = link.slice(0, 8).map(name);
    const [p, flaggedFrom, pieces, framing] = link.slice(8);
    const [id, cameras] = [`${row}/${place}`, [camera, trainCamera]];
    return { id, finding, train, split, digest, kind, evidence, cameras, decision, p, flaggedFrom, pieces, framing };
  });
  return finding;
});

// The report has judged every finding at each position of the slider. These only look that up.
const state = { rate: DATA.rate, tab: "findings" };
const standingOf = (finding) => finding.standings.findLast(([from]) => from <= state.rate);
const kindOf = (finding) => DATA.names[standingOf(finding)[1]];
const namedLink = (finding) => finding.links[standingOf(finding)[2]];
const isLeak = (kind) => DATA.leaks.includes(kind);
const isFlagged = (finding) => finding.links.some((link) => link.flaggedFrom <= state.rate);
// A declared group is a fact of the dataset, and no matter of judgement.
const isDeclared = (link) => link.kind === "same-group";
const flaggedLinks = (finding) => finding.links.filter((link) => link.flaggedFrom <= state.rate);

const drawnAs = (link) => DATA.evidence[link.evidence]?.drawn_as ?? "frames";
const number = (count) => count.toLocaleString("en-US");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const folderOf = (name) => name.slice(0, name.lastIndexOf("/") + 1);
const sideName = (link, side) => (DATA.alone ? ["clip", "match"] : [link.finding.split, link.split])[side];

function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

function strengthOf(link) {
  if (link.kind === "exact") return "identical";
  if (isDeclared(link)) return "declared";
  if (!isLeak(link.kind)) return link.flaggedFrom ? "not a leak" : "tells the label";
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

const tag = (kind) => element("span", { className: `tag ${kind}` }, kind);

// A name on one line, which loses its folders before its file name.
function nameLine(name, className = "") {
  const [folder, file] = [folderOf(name), name.slice(folderOf(name).length)];
  const parts = [element("span", {}, folder), element("span", {}, element("bdi", {}, file))];
  return element("div", { className: `name ${className}`, title: name }, ...parts);
}

// Asks the server of `lineage-audit review`. Addresses are relative, so they carry its token.
async function ask(address, body) {
  const response = await fetch(address, body && { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("lineage-audit review is no longer running");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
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
