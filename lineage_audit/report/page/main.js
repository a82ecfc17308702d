// Connects the controls.
const TICK_SECONDS = 0.08;

function setRate(index) {
  const now = DATA.rates[index];
  state.rate = now.rate;
  $("rate").value = index;
  $("rate").ariaValueText = $("rate-label").textContent = now.label;
  Object.assign($("verdict"), { textContent: now.verdict, className: now.verdict });
  $("headline").textContent = now.headline;
  $("chance").textContent = now.chance;
  $("preview-note").hidden = index === DATA.rate;
  $("preview-note").textContent =
    `The files beside this page are for ${DATA.rates[DATA.rate].label}. ` +
    `For these, scan with --false-removal-rate ${now.rate}.`;
  for (const tile of $("counts").children) tile.firstElementChild.textContent = number(now.counts[tile.dataset.kind] ?? 0);
  drawPlot();
  list.select(list.refresh());
}

function showTally() {
  const words = FINDINGS.map((finding) => decisions.of(finding)).filter(Boolean);
  const confirmed = words.filter((word) => word === "confirmed").length;
  $("tally").textContent = words.length
    ? `${number(confirmed)} confirmed, ${number(words.length - confirmed)} dismissed: scan with --decisions decisions.json`
    : "";
}

let lastDecided = null;

function decide(word) {
  // Deciding moves on, so to undo an undecided finding means the one before.
  const finding = word || (viewer.finding && decisions.of(viewer.finding)) ? viewer.finding : lastDecided;
  if (!finding) return;
  lastDecided = word ? finding : null;
  decisions.set(finding, word);
  list.refresh();
  const at = list.shown.indexOf(finding);
  list.select(at < 0 ? list.at : at + (word ? 1 : 0));
  showTally();
}

const KEYS = {
  j: () => list.select(list.at + 1),
  k: () => list.select(list.at - 1),
  arrowdown: () => KEYS.j(),
  arrowup: () => KEYS.k(),
  arrowright: () => viewer.hold(viewer.position + 0.04),
  arrowleft: () => viewer.hold(viewer.position - 0.04),
  c: () => decide("confirmed"),
  d: () => decide("dismissed"),
  u: () => decide(""),
  e: () => decisions.download(),
  " ": () => viewer.play(!viewer.playing),
  "/": () => $("search").focus(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target === $("search")) {
    if (key === "enter" || key === "escape") $("search").blur();
    return;
  }
  // A focused control keeps the keys that work it.
  const own = key === " " ? "button, select, summary" : key.startsWith("arrow") ? "input, select" : null;
  if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey || (own && event.target.matches(own))) return;
  event.preventDefault();
  KEYS[key]();
});

function refilter() {
  list.refresh();
  list.select(0);
}

for (const id of ["search", "show", "sort", "group"]) $(id).oninput = refilter;
for (const tile of $("counts").children) {
  tile.onclick = () => {
    $("show").value = $("show").value === tile.dataset.kind ? "flagged" : tile.dataset.kind;
    refilter();
  };
}
$("rate").max = DATA.rates.length - 1;
$("rate").oninput = () => setRate(Number($("rate").value));
$("scrub").oninput = () => viewer.hold($("scrub").value / 1000);
$("earlier").onclick = () => list.select((list.page - 1) * PAGE);
$("later").onclick = () => list.select((list.page + 1) * PAGE);
for (const [id, key] of Object.entries({ play: " ", confirm: "c", dismiss: "d", export: "e" })) $(id).onclick = KEYS[key];

decisions.load();
viewer.play(viewer.playing);
setRate(DATA.rate);
showTally();
setInterval(() => viewer.advance(TICK_SECONDS), 1000 * TICK_SECONDS);
