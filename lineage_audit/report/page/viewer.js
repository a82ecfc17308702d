// Plays the two clips of a pair together.
// A strip of an overlap longer than this many seconds plays faster, since it holds few frames.
const LONGEST_PLAY = 12;
// After a wait for frames, playback goes on from where it was.
const LONGEST_TICK = 0.2;

const viewer = {
  link: null,
  // What has loaded of that pair: `clips`, and the `turn` or the aligned `tracks` for the overlay.
  scene: { clips: [] },
  position: 0,
  playing: !matchMedia("(prefers-reduced-motion: reduce)").matches,
  drawing: false,

  async show(link) {
    const changed = link !== this.link;
    if (changed) Object.assign(this, { link, scene: { clips: [], loading: true }, position: 0 });
    this.describe();
    if (!changed || !link) return;
    const scene = this.scene;
    this.draw();
    $("reason").hidden = $("reason-name").hidden = true;
    const panes = [0, 1].map((side) => paneOf(link, side));
    const strips = await Promise.all([0, 1].map((side) => Strip.load(link, side, "strip")));
    const both = strips.every(Boolean);
    const tracks = drawnAs(link) === "tracks" && panes.every(Boolean) && alignTracks(panes[0].tracks, panes[1].tracks);
    const turn = both && !tracks && (await turnOf(strips, link));
    const byRhythm = panes[0] && (drawnAs(link) === "curves" || strips.some((strip) => strip?.sketch));
    const [caption, drawReason] = byRhythm ? rhythms(panes) : strips[0] ? await matchingFrames(strips, link) : [];
    if (scene !== this.scene) return;
    Object.assign(scene, { clips: strips, tracks, turn, loading: false, problems: [] });
    $("reason").hidden = $("reason-name").hidden = !caption;
    $("reason-name").textContent = caption ?? "";
    drawReason?.();
    this.refresh();
    if (!DATA.served) return;
    const reels = await Promise.allSettled([0, 1].map((side) => Reel.load(link, side)));
    scene.clips = reels.map((reel, side) => reel.value ?? strips[side]);
    scene.problems = reels.map((reel) => reel.reason?.message ?? (reel.value.changed && "this clip has changed since the scan"));
    this.refresh();
  },

  refresh() {
    this.describe();
    this.draw();
  },

  describe() {
    const { link, scene } = this;
    $("pair").hidden = $("permalink").hidden = $("confirm").disabled = $("dismiss").disabled = !link;
    $("undo").disabled = !decisions.history.length;
    $("clear").disabled = !link?.finding.links.some((each) => decisions.isOwn(each));
    $("kind").replaceChildren();
    $("strength").textContent = link ? "" : "No finding is on show.";
    if (!link) return;
    const { finding } = link;
    const flagged = flaggedLinks(finding).includes(link);
    $("kind").append(tag(flagged ? link.kind : kindOf(finding)));
    const evidence = link.kind === "same-scene" ? "the same setting" : (DATA.evidence[link.evidence]?.caption ?? link.evidence);
    const standing = flagged ? finding.accepted && "accepted" : "this pair is not flagged";
    $("strength").textContent = [evidence, strengthOf(link), link.framing?.words, standing].filter(Boolean).join(" · ");
    $("permalink").href = place.linkTo(link);
    $("confirm").ariaPressed = decisions.on(link) === "confirmed";
    $("dismiss").ariaPressed = decisions.on(link) === "dismissed";
    const reach = decisions.reach(link, "dismissed").length;
    $("dismiss").disabled = !reach;
    $("dismiss").lastChild.textContent = reach > 1 ? `Dismiss all ${reach}` : "Dismiss";
    SIDES.forEach((id, side) => {
      const label = element("b", { style: `color:${TONES[id]}` }, `${sideName(link, side)} `);
      const note = scene.problems?.[side] || (scene.clips[side]?.sketch && "fingerprint only") || (scene.clips[side]?.stills && "stills only");
      const camera = link.cameras[side] && `, ${link.cameras[side]}`;
      $(`${id}-name`).replaceChildren(label, side ? link.train : finding.test, camera, note ? element("b", {}, ` (${note})`) : "");
    });
    const changes = [scene.turn?.mirrored && "mirrored", scene.turn?.turn && "turned"].filter(Boolean).join(" and ");
    const fit = changes ? ` Train is ${changes} to fit.` : drawnAs(link) === "curves" ? " Between two viewpoints, only its timing agrees." : "";
    $("overlay-name").textContent = scene.tracks
      ? "Tracks: test in magenta, and train in green as the test camera would see it."
      : scene.turn ? `Motion: test in magenta, train in green, both in white.${fit}` : "";
    this.listMatches();
  },

  listMatches() {
    const { finding } = this.link;
    const flagged = new Set(flaggedLinks(finding));
    const rows = finding.links.map((link) =>
      element("div", { className: "row", ariaSelected: link === this.link, onclick: () => list.open(link) },
        element("div", { className: "names" }, nameLine(link.train)),
        element("div", { className: "verdict" }, flagged.has(link) ? tag(link.kind) : "not flagged,",
          ` ${link.kind === "same-scene" ? "same scene" : strengthOf(link)} ${MARKS[decisions.on(link)] ?? ""}`)));
    const title = element("h2", {}, `Matches of this clip: ${flagged.size} flagged of ${rows.length}`);
    $("also").replaceChildren(...(rows.length > 1 ? [title, element("div", {}, ...rows)] : []));
  },

  // One drawing runs at a time, and another follows if the viewer has moved meanwhile.
  async draw() {
    this.stale = true;
    if (this.drawing) return;
    this.drawing = true;
    while (this.stale && this.link) {
      const { link, scene, position } = this;
      this.stale = false;
      try {
        const frames = await framesAt([scene.clips[0], scene.clips[1]], link, position);
        const changes = scene.turn && !this.large && (await changesAt(scene.clips, link, position));
        if (scene === this.scene) this.paint(frames, changes, position);
      } catch (error) {
        Object.assign(scene, { clips: [], turn: null, problems: [error.message] });
        this.describe();
      }
    }
    this.drawing = false;
  },

  paint(frames, changes, position) {
    const { link, scene } = this;
    const width = $("test-screen").clientWidth || 300;
    const tallest = this.large ? innerHeight - 230 : 0.85 * width;
    const height = Math.min(tallest, width / Math.min(16 / 9, ...frames.map((frame) => frame?.aspect ?? 2)));
    const size = [width, height].map((length) => Math.round(length * devicePixelRatio));
    const boxes = SIDES.map((id, side) => {
      const context = blank($(`${id}-screen`), ...size);
      if (!frames[side]) {
        Object.assign(context, { fillStyle: "#9aa4b4", font: `${size[0] / 22}px sans-serif`, textAlign: "center" });
        const cause = PREVIEWS.pairs[link.id] ? "No video is at hand" : "Not in this page: use lineage-audit review";
        return context.fillText(scene.loading ? "Loading" : cause, size[0] / 2, size[1] / 2);
      }
      const box = drawFrame(context, frames[side], 0, 0, ...size);
      if (scene.tracks) {
        drawTracks(context, paneOf(link, side).tracks, box, "#fff9", 4);
        drawTracks(context, paneOf(link, side).tracks, box, TONES[id], 2);
      }
      return link.framing ? outline(context, box, link.framing.boxes[side], TONES[id]) : box;
    });
    const context = blank($("overlay"), ...size, boxes.every(Boolean) ? "#000" : null);
    if (scene.tracks && boxes[0]) {
      drawTracks(context, paneOf(link, 0).tracks, boxes[0], TONES.test, 7);
      drawTracks(context, scene.tracks, boxes[0], "#4be38a", 2);
    } else if (changes) drawMotion(context, changes, scene.turn, boxes[0]);
    $("scrub").value = Math.round(1000 * position);
    drawTimeline(link, position);
  },

  get large() {
    return $("viewer").classList.contains("large");
  },

  enlarge(large) {
    $("viewer").classList.toggle("large", large);
    $("enlarge").lastChild.textContent = large ? "Shrink" : "Enlarge";
    this.draw();
  },

  play(playing) {
    this.playing = playing;
    $("play").textContent = playing ? "Pause" : "Play";
  },

  // Pauses, and goes to a position.
  hold(position) {
    this.play(false);
    this.position = Math.min(1, Math.max(0, position));
    this.draw();
  },

  // By a frame or so.
  step(way) {
    if (this.scene.clips[0]) this.hold(this.position + (way * (this.scene.clips[0].interval || 0.04)) / overlapOf(this.link));
  },

  tick(now) {
    const [clip, seconds] = [this.scene.clips[0], (now - (this.ticked ?? now)) / 1000];
    // A strip has no new frame to show for most of a screen's refreshes.
    if (this.drawing || (clip instanceof Strip && seconds < 0.04 && this.ticked)) return;
    this.ticked = now;
    if (!this.playing || !clip || state.tab !== "findings") return;
    const length = Math.max(0.2, Math.min(overlapOf(this.link), clip instanceof Reel ? Infinity : LONGEST_PLAY));
    this.position = (this.position + Math.min(LONGEST_TICK, seconds) / length) % 1;
    this.draw();
  },
};

// Marks the part of a picture that both clips show, unless that is all of it, and returns its box.
function outline(context, [x, y, width, height], [left, top, right, bottom], colour) {
  const box = [x + left * width, y + top * height, (right - left) * width, (bottom - top) * height];
  if (box[2] * box[3] < 0.97 * width * height) {
    for (const [strokeStyle, lineWidth] of [["#fff", 4], [colour, 2]]) Object.assign(context, { strokeStyle, lineWidth }).strokeRect(...box);
  }
  return box;
}
