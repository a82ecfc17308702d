// The list of findings. Only one page of it is in the document, however many there are.
const PAGE = 40;
const collate = new Intl.Collator("en", { numeric: true }).compare;
const overlapOf = ({ links: [{ spans }] }) => spans[0][1] - spans[0][0];
const rankOf = ({ links: [link] }) => (link.kind === "exact" ? -1 : LEAKS.includes(link.kind) ? link.p : 2);
const SORTS = {
  strongest: (a, b) => rankOf(a) - rankOf(b),
  weakest: (a, b) => rankOf(b) - rankOf(a),
  test: (a, b) => collate(a.test, b.test),
  train: (a, b) => collate(a.links[0].train, b.links[0].train),
  overlap: (a, b) => overlapOf(b) - overlapOf(a),
};
const FILTERS = {
  all: () => true,
  flagged: flaggedLink,
  undecided: (finding) => flaggedLink(finding) && !decisions.of(finding),
  confirmed: (finding) => decisions.of(finding) === "confirmed",
  dismissed: (finding) => decisions.of(finding) === "dismissed",
};
const GROUPS = {
  none: () => "",
  family: (finding) => (finding.family ? `Family ${finding.family}` : "In no family"),
  folder: (finding) => finding.test.slice(0, finding.test.lastIndexOf("/") + 1) || "Top folder",
};

const list = {
  shown: [],
  groups: new Map(),
  at: 0,
  page: -1,

  refresh() {
    const chosen = this.shown[this.at];
    const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const keep = FILTERS[$("show").value] ?? ((finding) => kindOf(finding) === $("show").value);
    const found = (finding) => {
      finding.text ??= [finding.test, ...finding.links.map((link) => link.train)].join(" ").toLowerCase();
      return words.every((word) => finding.text.includes(word));
    };
    const sorted = FINDINGS.filter((f) => keep(f) && (!words.length || found(f))).sort(SORTS[$("sort").value]);
    this.groups = new Map();
    for (const finding of sorted) {
      const name = GROUPS[$("group").value](finding);
      if (!this.groups.has(name)) this.groups.set(name, []);
      this.groups.get(name).push(finding);
    }
    this.shown = [...this.groups.values()].flat();
    this.page = -1;
    return this.shown.indexOf(chosen);
  },

  select(at) {
    this.at = Math.max(0, Math.min(this.shown.length - 1, at));
    if (this.page !== Math.floor(this.at / PAGE)) this.draw(Math.floor(this.at / PAGE));
    const box = $("rows");
    box.querySelectorAll(".row").forEach((row, place) => {
      row.ariaSelected = place === this.at % PAGE;
      if (place !== this.at % PAGE) return;
      // `scrollIntoView` would scroll the verdict out of sight too.
      const lowest = row.offsetTop + row.offsetHeight - box.clientHeight;
      box.scrollTop = Math.min(Math.max(box.scrollTop, lowest), place ? row.offsetTop : 0);
    });
    viewer.show(this.shown[this.at] ?? null);
  },

  draw(page) {
    this.page = page;
    const [first, total] = [page * PAGE, this.shown.length];
    const findings = this.shown.slice(first, first + PAGE);
    const groupOf = GROUPS[$("group").value];
    const nodes = findings.flatMap((finding, place) => {
      const name = groupOf(finding);
      const opens = name && (!place || name !== groupOf(findings[place - 1]));
      const title = opens ? [element("h2", {}, `${name} (${number(this.groups.get(name).length)})`)] : [];
      return [...title, this.row(finding, first + place)];
    });
    const empty = element("p", { className: "quiet" }, "No findings to show. Try another search, filter or rate.");
    $("rows").replaceChildren(...(total ? nodes : [empty]));
    const cut = DATA.cut ? "; the weakest are only in report.json" : "";
    $("shown").textContent = total ? `${number(first + 1)}–${number(first + findings.length)} of ${number(total)}${cut}` : "";
    $("earlier").disabled = !page;
    $("later").disabled = first + PAGE >= total;
  },

  row(finding, at) {
    const thumbnails = [0, 1].map((side) => {
      const canvas = element("canvas");
      const context = blank(canvas, 56, 42);
      Clip.load(finding, side).then((clip) => clip?.draw(context, 0.5, 0, 0, 56, 42));
      return canvas;
    });
    const [link, kind] = [finding.links[0], kindOf(finding)];
    const note = { confirmed: "✓ confirmed", dismissed: "✗ dismissed" }[decisions.of(finding)] ?? strengthOf(link);
    return element(
      "div",
      { className: "row", role: "option", onclick: () => this.select(at) },
      ...thumbnails,
      element("div", { className: "names", title: `${finding.test}\n${link.train}` },
        element("div", {}, finding.test),
        element("div", { className: "quiet" }, link.train)),
      element("div", { className: "verdict" },
        element("span", { className: `tag ${kind}` }, kind),
        element("div", { className: "quiet" }, note)),
    );
  },
};
