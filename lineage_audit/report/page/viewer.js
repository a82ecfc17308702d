// Plays the two clips of a finding together.
// The screens follow the test clip's shape, between these heights.
const SCREEN = { width: 480, lowest: 270, highest: 400 };
// An overlap longer than this many seconds plays faster.
const LONGEST_PLAY = 12;

const viewer = {
  finding: null,
  clips: [],
  motion: null,
  aligned: null,
  position: 0,
  playing: !matchMedia("(prefers-reduced-motion: reduce)").matches,

  async show(finding) {
    $("viewer").hidden = !finding;
    const changed = finding !== this.finding;
    this.finding = finding;
    if (finding) this.describe();
    if (!changed) return;
    Object.assign(this, { clips: [], motion: null, aligned: null, position: 0 });
    if (!finding) return;
    const clips = await Promise.all([0, 1].map((side) => Clip.load(finding, side)));
    if (finding !== this.finding) return;
    const link = finding.links[0];
    this.clips = clips;
    const tracked = drawnAs(link) === "tracks" && clips.every(Boolean);
    this.aligned = tracked ? alignTracks(clips[0].tracks, clips[1].tracks) : null;
    this.motion = clips.every(Boolean) ? new Motion(clips, link) : null;
    const turn = TURNS[this.motion?.turn ?? 0];
    $("overlay-name").textContent = !this.motion ? ""
      : this.aligned ? "Tracks: test in magenta, and train in green as the test camera would see it."
      : `Motion: test in magenta, train in green, both in white.${turn && ` Train is ${turn} to fit.`}`;
    const present = clips.filter(Boolean);
    $("reason").hidden = $("reason-name").hidden = !clips[0];
    const byRhythm = drawnAs(link) === "curves" || present.some((clip) => clip.sketch);
    if (clips[0]) (byRhythm ? drawRhythms : drawMatchingFrames)(present);
    this.seek(0);
  },

  describe() {
    const finding = this.finding;
    const [link, ...others] = finding.links;
    const kind = kindOf(finding);
    Object.assign($("kind"), { textContent: kind, className: `tag ${kind}` });
    const evidence = link.kind === "same-scene" ? "the same setting" : (DATA.evidence[link.evidence]?.caption ?? link.evidence);
    const standing = finding.accepted ? " · accepted" : flaggedLink(finding) ? "" : " · not flagged";
    $("strength").textContent = `${evidence} · ${strengthOf(link)}${standing}`;
    $("confirm").ariaPressed = decisions.of(finding) === "confirmed";
    $("dismiss").ariaPressed = decisions.of(finding) === "dismissed";
    [["test", finding.split, finding.test], ["train", link.split, link.train]].forEach(([id, split, name], side) => {
      const label = element("b", { style: `color:${TONES[id]}` }, `${DATA.alone ? ["clip", "match"][side] : split} `);
      const sketch = DATA.strips[finding.panes[side]?.strip]?.sketch ? " (fingerprint only)" : "";
      $(`${id}-name`).replaceChildren(label, name, finding.cameras[side] && `, ${finding.cameras[side]}`, sketch);
    });
    const also = others.filter(passes).map((o) => element("li", {}, `${o.train}: ${o.kind}, ${strengthOf(o)}`));
    const title = element("summary", {}, `Also matches ${also.length} more`);
    $("also").replaceChildren(also.length ? element("details", { open: true }, title, element("ul", {}, ...also)) : "");
  },

  seek(position) {
    this.position = Math.min(1, Math.max(0, position));
    $("scrub").value = Math.round(1000 * this.position);
    const height = Math.min(SCREEN.highest, Math.max(SCREEN.lowest, SCREEN.width / (this.clips[0]?.aspect ?? 2)));
    const size = [SCREEN.width, Math.round(height)];
    const boxes = ["test", "train"].map((id, side) => {
      const context = blank($(`${id}-screen`), ...size);
      const clip = this.clips[side];
      if (!clip) {
        Object.assign(context, { fillStyle: "#9aa4b4", font: "22px sans-serif", textAlign: "center" });
        const cause = this.finding.panes.some(Boolean) ? "In an index, without its video" : "No room for a preview";
        return context.fillText(cause, size[0] / 2, size[1] / 2);
      }
      const box = clip.draw(context, this.position, 0, 0, ...size);
      if (this.aligned) {
        drawTracks(context, clip.tracks, box, "#fff9", 6);
        drawTracks(context, clip.tracks, box, TONES[id], 3);
      }
      return box;
    });
    const context = blank($("overlay"), ...size, this.motion ? "#000" : null);
    if (this.aligned) {
      drawTracks(context, this.clips[0].tracks, boxes[0], TONES.test, 10);
      drawTracks(context, this.aligned, boxes[0], "#4be38a", 3);
    } else this.motion?.draw(context, this.position, boxes[0]);
    this.drawTimeline();
  },

  drawTimeline() {
    const spans = this.finding.links[0].spans;
    const lengths = spans.map((span, side) => Math.max(span[1], this.clips[side]?.seconds ?? 0, 0.001));
    const [left, width] = [44, 590];
    const bars = spans.flatMap(([start, stop], side) => {
      const x = (time) => left + (width * time) / Math.max(...lengths);
      const [id, y] = [side ? "train" : "test", 6 + 20 * side];
      const now = start + this.position * (stop - start);
      const whole = this.clips[side] ? ` of ${lengths[side].toFixed(1)}` : "";
      return [
        shape("text", { x: 0, y: y + 10 }, DATA.alone ? ["clip", "match"][side] : id),
        shape("rect", { x: left, y, width: x(lengths[side]) - left, height: 12, rx: 3, style: "fill:var(--line)" }),
        shape("rect", { x: x(start), y, width: Math.max(2, x(stop) - x(start)), height: 12, rx: 3, fill: TONES[id] }),
        shape("rect", { x: x(now) - 1, y: y - 3, width: 2, height: 18, style: "fill:var(--ink)" }),
        shape("text", { x: left + width + 10, y: y + 10 }, `${start.toFixed(1)}–${stop.toFixed(1)}${whole} s`),
      ];
    });
    $("timeline").replaceChildren(...bars);
  },

  play(playing) {
    this.playing = playing;
    $("play").textContent = playing ? "Pause" : "Play";
  },

  // Pauses, and goes to a position.
  hold(position) {
    this.play(false);
    if (this.finding) this.seek(position);
  },

  advance(seconds) {
    if (!this.playing || !this.clips[0] || document.hidden) return;
    const [start, stop] = this.clips[0].span;
    this.seek((this.position + seconds / Math.min(LONGEST_PLAY, Math.max(1, stop - start))) % 1);
  },
};
