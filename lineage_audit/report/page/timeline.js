// Both clips as bars, with a band between them for each piece of the match.
function drawTimeline(link, position) {
  const times = SIDES.map((_, side) => link.pieces.flatMap((piece) => piece.slice(2 * side, 2 * side + 2)));
  const spans = times.map((each) => [Math.min(...each), Math.max(...each)]);
  const lengths = spans.map(([, stop], side) => Math.max(stop, paneOf(link, side)?.seconds ?? 0, 0.001));
  const [left, width] = [44, Math.max(100, $("timeline").clientWidth - 190)];
  const x = (time) => left + (width * time) / Math.max(...lengths);
  const bands = link.pieces.map(([a, b, c, d]) =>
    shape("polygon", { points: `${x(a)},16 ${x(b)},16 ${x(d)},38 ${x(c)},38`, style: "fill:var(--accent);opacity:0.2" }));
  const bars = SIDES.flatMap((id, side) => {
    const y = side ? 38 : 4;
    const bar = (from, to, fill) =>
      shape("rect", { x: x(Math.min(from, to)), y, width: Math.max(2, Math.abs(x(to) - x(from))), height: 12, rx: 2, style: `fill:${fill}` });
    const whole = paneOf(link, side) ? ` of ${lengths[side].toFixed(1)}` : "";
    return [
      shape("text", { x: 0, y: y + 10 }, sideName(link, side)),
      bar(0, lengths[side], "var(--line)"),
      ...link.pieces.map((piece) => bar(piece[2 * side], piece[2 * side + 1], TONES[id])),
      shape("text", { x: left + width + 10, y: y + 10 }, `${spans[side].map((time) => time.toFixed(1)).join("–")}${whole} s`),
    ];
  });
  const [a, b] = momentAt(link, position).times.map(x);
  const now = shape("polyline", { points: `${a},1 ${a},16 ${b},38 ${b},53`, style: "fill:none;stroke:var(--ink);stroke-width:2" });
  $("timeline").replaceChildren(...bands, ...bars, now);
}
