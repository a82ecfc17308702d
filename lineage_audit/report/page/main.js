// Connects the controls.
function showOutcome() {
  const now = DATA.rates[state.rate];
  $("rate").value = state.rate;
  $("rate").ariaValueText = $("rate-label").textContent = now.label;
  Object.assign($("verdict"), { textContent: now.verdict, className: now.verdict });
  for (const id of ["headline", "chance", "gate"]) $(id).textContent = now[id];
  $("preview-note").hidden = state.rate === DATA.rate;
  $("preview-note").textContent =
    `The lists and the exit status are for ${DATA.rates[DATA.rate].label}. ` +
    `For these results, scan with --false-removal-rate ${now.label}.`;
  for (const tile of TILES) tile.firstElementChild.textContent = number(now.counts[tile.dataset.kind] ?? 0);
  drawPlot();
  showTally();
}

function showTally() {
  const own = FINDINGS.filter((finding) => finding.links.some((link) => decisions.isOwn(link)));
  const confirmed = own.filter((finding) => decisions.of(finding) === "confirmed").length;
  const { problem } = decisions.store;
  const tally = `Your decisions: ${number(confirmed)} confirmed, ${number(own.length - confirmed)} dismissed.`;
  Object.assign($("tally"), { hidden: !own.length && !problem, textContent: problem || `${tally} ${decisions.store.status()}` });
  $("tally").classList.toggle("failed", Boolean(problem));
  // The scan's gate knows nothing of these decisions, and may no longer hold.
  $("gate").classList.toggle("stale", own.length > 0);
}

// After a change that the reader did not just make here. The pair on show stays, if it is still listed.
function showDecisions() {
  showTally();
  if (list.drawnFor === decisions.signature()) return;
  const { link } = viewer;
  list.refresh();
  const at = list.shown.indexOf(link?.finding);
  list.select(at < 0 ? list.at : at, link);
}

function decide(word) {
  const { link } = viewer;
  if (!link || !decisions.reach(link, word).length) return;
  decisions.set(link, word);
  list.refresh();
  const at = list.shown.indexOf(link.finding);
  // Whoever has opened another match of a clip is not done with that clip.
  const onward = word && link === linkOf(link.finding);
  list.select(at < 0 ? list.at : at + (onward ? 1 : 0), link);
  showTally();
}

function undo() {
  if (!decisions.history.length) return;
  const link = decisions.undo();
  list.refresh();
  list.open(link);
  showTally();
}

function nextMatch() {
  const links = viewer.link?.finding.links;
  if (links) list.open(links[(links.indexOf(viewer.link) + 1) % links.length]);
}

function refilter() {
  showTab("findings");
  list.refresh();
  list.select(0);
}

const TILES = $("counts").querySelectorAll("button");
// Only these act again while their key is held.
const MOVES = {
  j: () => list.select(list.at + 1),
  k: () => list.select(list.at - 1),
  arrowdown: () => MOVES.j(),
  arrowup: () => MOVES.k(),
  arrowright: () => viewer.step(1),
  arrowleft: () => viewer.step(-1),
};
const KEYS = {
  ...MOVES,
  c: () => decide("confirmed"),
  d: () => decide("dismissed"),
  u: undo,
  m: nextMatch,
  f: () => viewer.enlarge(!viewer.large),
  escape: () => viewer.enlarge(false),
  e: () => decisions.download(),
  " ": () => viewer.play(!viewer.playing),
  "/": () => $("search").focus(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  // Letters typed into a box or a menu are meant for it.
  if (event.target.matches("#search, select")) {
    if (key === "escape" || (key === "enter" && event.target === $("search"))) event.target.blur();
    return;
  }
  if (event.repeat && key === "enter") event.preventDefault();
  const own = key === " " ? "button, summary" : key.startsWith("arrow") ? "input" : null;
  if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey || (own && event.target.matches(own))) return;
  if (state.tab !== "findings" && key !== "e") return;
  event.preventDefault();
  if (!event.repeat || key in MOVES) KEYS[key]();
});

const BUTTONS = { confirm: KEYS.c, dismiss: KEYS.d, clear: () => decide(""), undo, export: KEYS.e, play: KEYS[" "], enlarge: KEYS.f };
for (const [id, act] of Object.entries(BUTTONS)) {
  $(id).onclick = ({ detail: clicks }) => {
    // Otherwise the space bar would press it again, where the reader means to pause.
    if (clicks) $(id).blur();
    // By the second click of a double one, the next finding is on show.
    if (clicks < 2 || !["confirm", "dismiss"].includes(id)) act();
  };
}
for (const id of Object.keys(CONTROLS)) $(id).oninput = refilter;
for (const tile of TILES) {
  tile.onclick = () => {
    $("show").value = $("show").value === tile.dataset.kind ? "flagged" : tile.dataset.kind;
    refilter();
  };
}
for (const button of $("tabs").children) {
  button.onclick = () => {
    showTab(button.dataset.tab);
    viewer.draw();
    place.keep();
  };
}
$("rate").max = DATA.rates.length - 1;
$("rate").oninput = () => {
  const finding = viewer.link?.finding;
  state.rate = Number($("rate").value);
  decisions.store.sync();
  showOutcome();
  showTab(state.tab);
  list.refresh();
  list.select(list.shown.indexOf(finding));
};
$("scrub").oninput = () => viewer.hold($("scrub").value / 1000);
$("screens").onclick = ({ target }) => target.matches("canvas") && KEYS.f();
$("earlier").onclick = () => list.select((list.page - 1) * PAGE);
$("later").onclick = () => list.select((list.page + 1) * PAGE);
addEventListener("hashchange", () => place.restore());
addEventListener("resize", () => viewer.draw());
// Another tab may have decided something.
for (const event of ["storage", "focus"]) addEventListener(event, () => (decisions.store.sync(), showDecisions()));

decisions.store.sync();
viewer.play(viewer.playing);
place.restore();
requestAnimationFrame(function again(now) {
  viewer.tick(now);
  requestAnimationFrame(again);
});
