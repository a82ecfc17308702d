// The two places that keep a reviewer's word on a pair. To write "" forgets it.

// By the pair's names and content, and one item each, so that tabs and later scans never overwrite one another.
const inBrowser = {
  prefix: "lineage-audit pair ",
  items: new Map(),
  problem: "",

  keyOf(link) {
    const { finding } = link;
    return (link.key ??= this.prefix + JSON.stringify([finding.split, finding.test, finding.digest, link.train, link.digest]));
  },

  sync(changes = []) {
    const items = changes.map(([link, word]) => [this.keyOf(link), word && JSON.stringify({ word, over: link.decision })]);
    for (const [key, item] of items) this.items.set(key, item);
    // After a failure, the browser's storage no longer holds all that is here.
    if (this.problem) return;
    try {
      for (const [key, item] of items) item ? localStorage.setItem(key, item) : localStorage.removeItem(key);
      this.items = new Map(Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix)));
    } catch {
      this.problem = "This browser cannot keep your decisions. Export them before you close the page.";
    }
  },

  read(link) {
    const { word, over } = JSON.parse((this.items.size && this.items.get(this.keyOf(link))) || "{}");
    // If the scan was given another decision than the one that the reviewer saw, that one is the later.
    return (!link.decision || link.decision === over) && word ? word : "";
  },

  status: () => "The verdict and the lists above do not count them yet: export them, and scan again.",
};

// In the file that `lineage-audit review` writes. Changes wait in `unsent` until it has them.
const inFile = {
  words: {},
  unsent: new Map(),
  sending: Promise.resolve(),
  outcome: null,
  problem: "",

  sync(changes = []) {
    for (const [link, word] of changes) this.unsent.set(link.id, word);
    this.outcome = null;
    this.sending = this.sending.then(async () => {
      const sent = Object.fromEntries(this.unsent);
      try {
        Object.assign(this, await ask("decisions", { rate: DATA.rates[state.rate].rate, changes: sent }), { problem: "" });
        for (const [id, word] of Object.entries(sent)) if (this.unsent.get(id) === word) this.unsent.delete(id);
      } catch (error) {
        this.problem = `Not saved: ${error.message}. Export your decisions before you close the page.`;
      }
      showDecisions();
    });
  },

  read(link) {
    return this.unsent.get(link.id) ?? this.words[link.id] ?? "";
  },

  status() {
    const { verdict, headline, gate } = this.outcome ?? {};
    return verdict ? `Saved. With them the result is ${verdict.toUpperCase()}: ${headline} ${gate}` : "Saving.";
  },
};
