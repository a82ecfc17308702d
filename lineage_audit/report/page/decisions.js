// The reviewer's decisions, over those that the scan was given.
const MARKS = { confirmed: "✓ confirmed", dismissed: "✗ dismissed" };

const decisions = {
  store: DATA.served ? inFile : inBrowser,
  // For each step: the pair that was on show, and the words that the step replaced.
  history: [],

  on(link) {
    return this.store.read(link) || link.decision;
  },

  isOwn(link) {
    return this.on(link) !== link.decision;
  },

  of(finding) {
    const words = finding.links.map((link) => this.on(link));
    if (words.includes("confirmed")) return "confirmed";
    const settled = flaggedLinks(finding).every((link) => this.on(link));
    return settled && words.includes("dismissed") ? "dismissed" : "";
  },

  // To dismiss the match that a finding names is to reject all its flags. Any other word is on one pair.
  reach(link, word) {
    if (!word) return link.finding.links.filter((each) => this.isOwn(each));
    const all = word === "dismissed" && link === namedLink(link.finding);
    return [...new Set([link, ...(all ? flaggedLinks(link.finding) : [])])].filter((each) => word === "confirmed" || !isDeclared(each));
  },

  set(link, word) {
    const links = this.reach(link, word);
    this.history.push({ link, word, before: links.map((each) => [each, this.store.read(each)]) });
    this.store.sync(links.map((each) => [each, word]));
  },

  // Returns the pair that the step was about. What another tab has changed since then stays.
  undo() {
    const { link, word, before } = this.history.pop();
    this.store.sync(before.filter(([each]) => this.store.read(each) === word));
    return link;
  },

  decided() {
    return FINDINGS.flatMap((finding) => finding.links.filter((link) => this.on(link)));
  },

  // Changes whenever any decision does.
  signature() {
    return this.decided().map((link) => link.id + this.on(link)).join();
  },

  rows() {
    const rows = this.decided().map((link) => {
      const { test, split, digest } = link.finding;
      return JSON.stringify({ test, train: link.train, decision: this.on(link), split, digest, train_digest: link.digest, relationship: link.kind });
    });
    return [...new Set(rows)];
  },

  download() {
    const href = URL.createObjectURL(new Blob([`[\n${this.rows().join(",\n")}\n]\n`], { type: "application/json" }));
    element("a", { href, download: "decisions.json" }).click();
  },
};
