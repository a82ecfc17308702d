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

// Some of the clips at both ends of these pairs, each once, with the train clips first.
function membersOf(links) {
  const ends = [1, 0].flatMap((side) =>
    links.map((link) => ({ link, side, split: (side ? link : link.finding).split, name: side ? link.train : link.finding.test })));
  const clips = [...grouped(ends, (end) => `${end.split}\n${end.name}`).values()];
  const members = clips.map((same) => same.find((end) => paneOf(end.link, end.side)) ?? same[0]);
  const [tests, trains] = [0, 1].map((side) => members.filter((end) => end.side === side));
  const room = MEMBERS_SHOWN - Math.min(tests.length, MEMBERS_SHOWN / 2);
  return [...trains.slice(0, room), ...tests].slice(0, MEMBERS_SHOWN);
}

// A card of pictures for each "family" or "scene". `joins` tells the pairs that lie within one.
function gallery(kind, intro, joins, most) {
  const links = FINDINGS.filter((finding) => finding[kind]).flatMap((finding) => finding.links.filter(joins));
  const groups = [...grouped(links, (link) => link.finding[kind])].sort(([a], [b]) => a - b);
  const cards = groups.slice(0, most).map(([at, within]) => {
    const pictures = membersOf(within).map(({ link, side, split, name }) =>
      element("a", { href: place.linkTo(link) }, thumbnail(link, side),
        DATA.alone ? "" : element("b", { style: `color:${TONES[SIDES[side]]}` }, split), nameLine(name)));
    const title = `${kind[0].toUpperCase()}${kind.slice(1)} ${at}: ${counted(DATA.sizes[kind][at - 1], "clip")}`;
    return card(title, element("div", { className: "members" }, ...pictures));
  });
  const more = element("button", { type: "button", onclick: () => showTab(state.tab, most + CARDS_AT_ONCE) }, `Show more of the ${number(groups.length)}`);
  return [element("p", {}, `${intro}${groups.length ? "" : " There are none to show."}`), ...cards, groups.length > most ? more : ""];
}

const sharesScene = (link) => link.kind === "same-scene" || isDeclared(link);
const OVERVIEWS = {
  causes,
  families: (most) => gallery("family", "A family is every clip that shows one event, at the scan's own rate.",
    (link) => link.flaggedFrom <= DATA.rate && !sharesScene(link), most),
  scenes: (most) => gallery("scene", "A scene is every clip of one camera set-up or source video.", sharesScene, most),
};

function showTab(name, most = CARDS_AT_ONCE) {
  state.tab = name;
  for (const button of $("tabs").children) {
    button.ariaSelected = button.dataset.tab === name;
    $(`${button.dataset.tab}-tab`).hidden = button.dataset.tab !== name;
  }
  if (name in OVERVIEWS) $(`${name}-tab`).replaceChildren(...OVERVIEWS[name](most));
}
