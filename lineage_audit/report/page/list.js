// The list of findings. Only one page of it is in the document, however many there are.
const PAGE = 40;
const NAMED_ELSEWHERE = 5;
const collate = new Intl.Collator("en", { numeric: true }).compare;
const likeliestLink = (finding) => finding.links.find((link) => isLeak(link.kind));
// The pair that a row shows: the one that the report names, except among the misses.
const linkOf = (finding) => ($("show").value === "misses" && likeliestLink(finding)) || namedLink(finding);
const rankOf = (link) => (link.kind === "exact" ? -1 : isLeak(link.kind) ? link.p : 2);
const SORTS = {
  strongest: (a, b) => rankOf(a) - rankOf(b),
  weakest: (a, b) => rankOf(b) - rankOf(a),
  test: (a, b) => collate(a.finding.test, b.finding.test),
  train: (a, b) => collate(a.train, b.train),
  overlap: (a, b) => overlapOf(b) - overlapOf(a),
};
const FILTERS = {
  all: () => true,
  flagged: isFlagged,
  undecided: (finding) => isFlagged(finding) && !decisions.of(finding),
  misses: (finding) => !isFlagged(finding) && likeliestLink(finding)?.p < 1,
  confirmed: (finding) => decisions.of(finding) === "confirmed",
  dismissed: (finding) => decisions.of(finding) === "dismissed",
};
const GROUPS = {
  none: () => "",
  family: (finding) => (finding.family ? `Family ${finding.family}` : "In no family"),
  folder: (finding) => folderOf(finding.test) || "Top folder",
};

const list = {
  shown: [],
  groups: new Map(),
  at: 0,
  page: -1,

  refresh() {
    const words = $("search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (text) => words.every((word) => text.includes(word));
    const textOf = (f) => (f.text ??= [f.test, ...f.links.map((link) => link.train)].join(" ").toLowerCase());
    const found = words.length ? FINDINGS.filter((finding) => fits(textOf(finding))) : FINDINGS;
    const keep = FILTERS[$("show").value] ?? ((finding) => kindOf(finding) === $("show").value);
    const sorted = found.filter(keep).map(linkOf).sort(SORTS[$("sort").value]).map((link) => link.finding);
    this.groups = grouped(sorted, GROUPS[$("group").value]);
    this.shown = [...this.groups.values()].flat();
    this.page = -1;
    this.drawnFor = decisions.signature();
    $("elsewhere").replaceChildren(...(words.length ? this.elsewhere(found.filter((f) => !keep(f)), fits) : []));
  },

  // What a search finds that the list does not show.
  elsewhere(filtered, fits) {
    const unlisted = DATA.unlisted.filter(([clip]) => fits(DATA.names[clip].toLowerCase()));
    const line = (name, kind) =>
      element("p", {}, tag(kind), " ", name, kind === "unchecked" ? " was not checked." : isLeak(kind) ? " is flagged." : " was checked, and is not flagged.");
    const lines = [
      ...filtered.slice(0, NAMED_ELSEWHERE).map((f) => line(element("a", { href: place.linkTo(namedLink(f)) }, f.test), kindOf(f))),
      ...unlisted.slice(0, NAMED_ELSEWHERE).map((cells) => line(...cells.map((at) => DATA.names[at]))),
    ].slice(0, NAMED_ELSEWHERE);
    const more = filtered.length + unlisted.length - lines.length;
    if (more) lines.push(element("p", { className: "quiet" }, `The search finds ${counted(more, "more clip")} outside this list.`));
    if (lines.length || this.shown.length) return lines;
    const cut = DATA.cut ? " This page does not hold every name; report.json does." : "";
    return [element("p", {}, `No such clip: no checked clip, and no clip that one matches, has that name.${cut}`)];
  },

  select(at, link) {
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
    const finding = this.shown[this.at];
    viewer.show(finding ? (link?.finding === finding ? link : linkOf(finding)) : null);
    place.keep();
  },

  // Shows a pair, and lifts the filters if they hide it.
  open(link) {
    if (!this.shown.includes(link.finding)) {
      $("search").value = "";
      $("show").value = isFlagged(link.finding) ? "flagged" : "all";
      this.refresh();
    }
    this.select(this.shown.indexOf(link.finding), link);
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
    const empty = $("search").value ? "" : element("p", { className: "quiet" }, "No clip is of this kind at this rate.");
    $("rows").replaceChildren(...(total ? nodes : [empty]));
    const cut = DATA.cut ? "; the weakest are only in report.json" : "";
    $("shown").textContent = total ? `${number(first + 1)}–${number(first + findings.length)} of ${number(total)}${cut}` : "";
    $("earlier").disabled = !page;
    $("later").disabled = first + PAGE >= total;
  },

  row(finding, at) {
    const link = linkOf(finding);
    return element(
      "div",
      { className: "row", role: "option", onclick: () => this.select(at) },
      thumbnail(link, 0),
      thumbnail(link, 1),
      element("div", { className: "names" }, nameLine(finding.test), nameLine(link.train, "quiet")),
      element("div", { className: "verdict" },
        tag(kindOf(finding)),
        element("div", { className: "quiet" }, MARKS[decisions.of(finding)] ?? strengthOf(link))),
    );
  },
};
