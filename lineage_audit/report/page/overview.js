// The tabs that look across findings: what causes most leaks, and families and scenes as pictures.
const RANKED = 12;
const CARDS_AT_ONCE = 24;
const MEMBERS_SHOWN = 12;

const card = (title, ...children) => element("div", { className: "card" }, element("h2", {}, title), ...children);

// Groups of flagged links, by how many test clips each group accounts for.
function ranking(title, links, keyOf, nameOf, pictured) {
  const groups = [...grouped(links, keyOf).values()].map((group) => [group[0], new Set(group.map((l) => l.finding)).size]);
  const rows = groups.sort((a, b) => b[1] - a[1]).slice(0, RANKED).map(([link, count]) => {
    const [name, search] = nameOf(link);
    return element("a", { className: "row", href: place.address({ search }) },
      pictured ? thumbnail(link, 1) : "",
      element("div", { className: "names" }, nameLine(name)),
      element("div", { className: "verdict" }, counted(count, "leaked clip")));
  });
  const rest = groups.length > RANKED ? element("p", { className: "quiet" }, `and ${number(groups.length - RANKED)} more`) : "";
  return card(title, ...rows, rest);
}

function causes() {
  const links = FINDINGS.flatMap(flaggedLinks);
  if (!links.length) return [element("p", {}, "Nothing is flagged at this rate.")];
  const several = new Set(links.map((link) => link.split)).size > 1;
  const within = (link, name) => (several ? `${link.split}: ${name}` : name);
  const folder = (link) => folderOf(link.train);
  return [
    element("p", {}, `The ${DATA.alone ? "" : "train "}clips, folders and datasets that most flagged clips match.`),
    ranking("Clips", links, (l) => `${l.split}\n${l.train}`, (l) => [within(l, l.train), l.train], true),
    ranking("Folders", links, (l) => `${l.split}\n${folder(l)}`, (l) => [within(l, folder(l).slice(0, -1) || "Top folder"), folder(l)]),
    ranking("Datasets", links, (l) => l.split, (l) => [DATA.datasets[l.split], ""]),
  ];
}

// A card of pictures for each group, with the train clips first. `linksOf` gives a member's pairs.
function gallery(noun, intro, numberOf, linksOf, most) {
  const groups = [...grouped(FINDINGS.filter(numberOf), numberOf)].sort(([a], [b]) => a - b);
  const cards = groups.slice(0, most).map(([number, findings]) => {
    const links = findings.flatMap(linksOf);
    const ends = [1, 0].flatMap((side) => links.map((link) => ({ link, side, ...(side ? { split: link.split, name: link.train } : { split: link.finding.split, name: link.finding.test }) })));
    const members = [...grouped(ends, (end) => `${end.split}\n${end.name}`).values()].map((same) => same.find((end) => paneOf(end.link, end.side)) ?? same[0]);
    const trains = members.filter((end) => end.side);
    const tests = members.filter((end) => !end.side).slice(0, Math.max(MEMBERS_SHOWN / 2, MEMBERS_SHOWN - trains.length));
    const pictures = [...trains.slice(0, MEMBERS_SHOWN - tests.length), ...tests].map(({ link, side, split, name }) =>
      element("a", { href: place.linkTo(link) }, thumbnail(link, side),
        DATA.alone ? "" : element("b", { style: `color:${TONES[SIDES[side]]}` }, split), nameLine(name)));
    return card(`${noun} ${number}: ${counted(members.length, "clip")}`, element("div", { className: "members" }, ...pictures));
  });
  const more = element("button", { type: "button", onclick: () => showTab(state.tab, most + CARDS_AT_ONCE) }, `Show more of the ${number(groups.length)}`);
  return [element("p", {}, `${intro}${groups.length ? "" : " There are none."}`), ...cards, groups.length > most ? more : ""];
}

const OVERVIEWS = {
  causes,
  families: (most) => gallery("Family", "A family is every clip that shows one event, at the scan's own rate.",
    (finding) => finding.family, (finding) => finding.links.filter((link) => link.flaggedFrom <= DATA.rate), most),
  scenes: (most) => gallery("Scene", "A scene is every clip with one camera and setting. To share one is not a leak, but a model may profit from it.",
    (finding) => finding.scene, (finding) => finding.links.filter((link) => link.kind === "same-scene"), most),
};

function showTab(name, most = CARDS_AT_ONCE) {
  state.tab = name;
  for (const button of $("tabs").children) {
    button.ariaSelected = button.dataset.tab === name;
    $(`${button.dataset.tab}-tab`).hidden = button.dataset.tab !== name;
  }
  if (name in OVERVIEWS) $(`${name}-tab`).replaceChildren(...OVERVIEWS[name](most));
}
