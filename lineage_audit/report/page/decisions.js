// The reviewer's decisions. They outlive a reload, and count once a scan is given the exported file.
const decisions = {
  storageKey: `lineage-audit ${DATA.id}`,
  // By finding: a word, and the train clips that it is about. An empty word withdraws the scan's decision.
  made: new Map(),

  keyOf: (finding) => `${finding.split}\n${finding.test}`,

  load() {
    try {
      this.made = new Map(JSON.parse(localStorage.getItem(this.storageKey)));
    } catch {
      // Some browsers give a local file no storage. Decisions then last as long as the page.
    }
  },

  of(finding) {
    const made = this.made.get(this.keyOf(finding));
    if (made) return made.word;
    const flagged = flaggedLink(finding);
    return (flagged ? flagged.decision : finding.links[0].decision) ?? "";
  },

  set(finding, word) {
    // To confirm is to vouch for the pair on show. To dismiss is to reject every match that is listed.
    const links = finding.links.filter((link, at) => at === 0 || (word === "dismissed" && passes(link)));
    this.made.set(this.keyOf(finding), { word, trains: links.map((link) => link.train) });
    try {
      localStorage.setItem(this.storageKey, JSON.stringify([...this.made]));
    } catch {
      // As in `load`.
    }
  },

  rows() {
    return FINDINGS.flatMap((finding) => {
      const made = this.made.get(this.keyOf(finding));
      const earlier = made?.word === "" ? [] : finding.links.filter((link) => link.decision);
      const words = new Map(earlier.map((link) => [link.train, link.decision]));
      for (const train of made?.word ? made.trains : []) words.set(train, made.word);
      const { test, split, digest } = finding;
      return [...words].map(([train, decision]) => ({ test, train, decision, split, digest }));
    });
  },

  download() {
    const text = `[\n${this.rows().map((row) => JSON.stringify(row)).join(",\n")}\n]\n`;
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    element("a", { href, download: "decisions.json" }).click();
  },
};
