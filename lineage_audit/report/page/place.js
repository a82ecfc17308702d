// The address holds the reader's place, so that a reload or a link comes back to it.
const CONTROLS = { search: "", show: "flagged", sort: "strongest", group: "none" };

const place = {
  address(fields) {
    const rate = state.rate === DATA.rate ? "" : DATA.rates[state.rate].rate;
    return `#${new URLSearchParams(Object.entries({ ...fields, rate }).filter(([, value]) => value))}`;
  },

  fieldsOf: (link) => ({ split: link.finding.split, clip: link.finding.test, match: link.finding.links.indexOf(link) + 1 }),

  linkTo(link) {
    return this.address(this.fieldsOf(link));
  },

  keep() {
    const controls = Object.entries(CONTROLS).map(([id, usual]) => [id, $(id).value === usual ? "" : $(id).value]);
    const fields = { ...Object.fromEntries(controls), ...(viewer.link && this.fieldsOf(viewer.link)) };
    history.replaceState(null, "", this.address({ tab: state.tab === "findings" ? "" : state.tab, ...fields }));
  },

  restore() {
    const fields = new URLSearchParams(location.hash.slice(1));
    for (const [id, usual] of Object.entries(CONTROLS)) {
      $(id).value = fields.get(id) ?? usual;
      $(id).value ||= usual;
    }
    const rate = DATA.rates.findIndex((each) => each.rate === Number(fields.get("rate")));
    state.rate = rate < 0 ? DATA.rate : rate;
    showOutcome();
    showTab($(`${fields.get("tab")}-tab`) ? fields.get("tab") : "findings");
    list.refresh();
    const finding = FINDINGS.find((f) => f.test === fields.get("clip") && f.split === (fields.get("split") ?? f.split));
    if (finding) list.open(finding.links[fields.get("match") - 1] ?? linkOf(finding));
    else list.select(0);
  },
};
