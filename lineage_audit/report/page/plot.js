// How many clips score each p-value or less, against what chance would give. Both axes are logarithmic.
function drawPlot() {
  const [left, right, top, bottom] = [44, 408, 22, 144];
  const { rate } = DATA.rates[state.rate];
  const lowest = DATA.curve[0][0];
  // Counts of zero are drawn at this level.
  const floor = 0.5;
  const x = (p) => right - ((right - left) * Math.log(Math.max(p, lowest))) / Math.log(lowest);
  const y = (count) =>
    bottom - ((bottom - top) * Math.log(Math.max(count, floor) / floor)) / Math.log(Math.max(DATA.clips, 1) / floor);
  const line = (points, style, dash = "none") =>
    shape("polyline", { points: points.join(" "), style: `fill:none;stroke:${style}`, "stroke-dasharray": dash });

  const parts = [];
  for (let count = 1; count <= DATA.clips; count *= 10) {
    parts.push(line([[left, y(count)], [right, y(count)]], "var(--line)"));
    const label = count.toLocaleString("en-US", { notation: "compact" });
    parts.push(shape("text", { x: left - 6, y: y(count) + 4, "text-anchor": "end" }, label));
  }
  for (const [p, label] of [[1e-6, "≤ 1e-6"], [1e-4, "0.01%"], [1e-3, "0.1%"], [0.01, "1%"], [0.1, "10%"], [1, "1"]]) {
    parts.push(shape("text", { x: x(p), y: bottom + 14, "text-anchor": "middle" }, label));
  }
  parts.push(
    shape("rect", { x: left, y: top, width: x(rate) - left, height: bottom - top, fill: "#2458c5", opacity: 0.1 }),
    line([[x(rate), top], [x(rate), bottom]], "var(--accent)"),
    line(DATA.curve.map(([p]) => [x(p), y(p * DATA.clips)]), "var(--quiet);stroke-width:1.5", "4 3"),
    line(DATA.curve.map(([p, count]) => [x(p), y(count)]), `${TONES.test};stroke-width:2`),
    shape("text", { x: left, y: 12, style: `fill:${TONES.test}` }, "— clips that match this well"),
    shape("text", { x: right, y: 12, "text-anchor": "end" }, "- - what chance gives"),
    shape("text", { x: (left + right) / 2, y: 174, "text-anchor": "middle" }, "p-value of a clip's best match (shaded: flagged)"),
  );
  $("plot").replaceChildren(...parts);
}
