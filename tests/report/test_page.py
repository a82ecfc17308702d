"""The page, in a real browser."""

import base64
import io
import json
import shutil
import threading
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from http.client import HTTPConnection

import numpy as np
import pytest
from PIL import Image

from benchmarks.footage import RATE, footage
from benchmarks.serving import serving
from lineage_audit import AuditError, Gate, scan
from lineage_audit.detectors.alignment import Alignment, Piece
from lineage_audit.report import page as report_page
from lineage_audit.report.decisions import Review
from lineage_audit.review.opening import reviewing
from tests.report.making import link, report_of
from tests.scanning.clips import save, small_split

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
expect = playwright.expect

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = "=<img src=x onerror=alert(1)>{{1+1}}\t'.mp4"
FOUR = report_of({str(n): [link("source", 1e-9 * (n + 1))] for n in range(4)})


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        pytest.skip("no chromium is on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=OFFLINE)


@pytest.fixture
def visit(browser):
    """Opens a page, and fails the test on any error, dialog or request that it causes."""
    context, faults = browser.new_context(reduced_motion="reduce"), []
    context.set_default_timeout(60_000)
    expect.set_options(timeout=30_000)

    def open_(where, place=""):
        address = where if isinstance(where, str) else where.as_uri()
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("data:", "blob:", address)) or faults.append(r))
        if address.startswith("file:"):
            # A new tab's first file may get storage that its later ones do not share.
            page.goto(address)
            page.goto("about:blank")
        page.goto(f"{address}#{place}")
        return page

    yield open_
    context.close()
    assert not faults


@pytest.fixture
def serve():
    """Headless Chromium now and then gives a file new storage, in a second tab or after a reload."""
    with ExitStack() as stack:
        yield lambda page: f"{stack.enter_context(serving(page.parent)).url}/{page.name}"


def written(report, folder):
    (folder / "report.html").write_text(
        report_page.render(report, report_page.Previews(), folder), encoding="utf-8"
    )
    return folder / "report.html"


def names(page, line=1):
    """Of the test clips in the list or, on the second line, of their matches."""
    return page.locator(f"#rows .name:nth-child({line})").all_text_contents()


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    return download.value.path()


def decided(page):
    return {row["test"]: row["decision"] for row in json.loads(exported(page).read_text())}


def saved(path):
    return {row["test"]: row["decision"] for row in json.loads(path.read_text())}


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    root = tmp_path_factory.mktemp("scanned")
    train, test = small_split(root)
    save(test / HOSTILE, footage(1, frames=24)[:, :, ::-1].copy())
    save(test / "b.mp4", footage(2, frames=24), crf=28)
    return root, scan(train, test, out=root / "out", workers=1)


@contextmanager
def served(*arguments, **options):
    with reviewing(*arguments, **options) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_review_by_keyboard_is_honoured_by_the_next_scan(visit, serve, scanned, tmp_path):
    root, report = scanned
    page = visit(serve(root / "out/report.html"))
    expect(page.locator("h1")).to_contain_text("contaminated 2 of 5 test clips")
    assert names(page) == [HOSTILE.replace("\t", "\\t"), "b.mp4"]
    expect(page.locator("#overlay-name")).to_contain_text("Train is mirrored")
    with page.expect_download() as download:
        page.click("text=keep-test.txt")
    assert download.value.path().read_bytes() == (root / "out/keep-test.txt").read_bytes()

    screens = "['test', 'train'].map((id) => document.getElementById(`${id}-screen`).toDataURL())"
    before, small = page.evaluate(screens), page.locator("#test-screen").bounding_box()["width"]
    page.locator("#scrub").fill("800")
    assert len({*before, *page.evaluate(screens)}) == 4
    page.click("#test-screen")
    assert page.locator("#test-screen").bounding_box()["width"] > 2 * small
    press(page, ["Escape", "Space"])
    expect(page.locator("#scrub")).not_to_have_value("800")

    press(page, "cudc")
    page.reload()
    expect(page.locator("#tally")).to_contain_text("1 confirmed, 1 dismissed")
    later = Review.read(exported(page), None).apply(report)
    assert [(finding.test, finding.decision) for finding in later.flagged] == [("b.mp4", "confirmed")]

    # Another reviewer's export carries the earlier decisions on.
    mine = decided(page)
    page.evaluate("localStorage.clear()")
    assert decided(visit(written(later, tmp_path))) == mine


def test_undo_takes_back_each_step_in_turn(visit, tmp_path):
    page = visit(written(FOUR, tmp_path))
    press(page, "jckkd")
    page.click("#undo")
    assert decided(page) == {"1": "confirmed"}
    press(page, "jd")
    assert decided(page) == {"1": "dismissed"}
    press(page, "u")
    assert decided(page) == {"1": "confirmed"}
    press(page, "u")
    assert (decided(page), page.is_disabled("#undo")) == ({}, True)

    (tmp_path / "decisions.csv").write_text("test,decision\n1,dismissed")
    later = Review.read(tmp_path / "decisions.csv", None).apply(FOUR)
    assert decided(visit(written(later, tmp_path))) == {"1": "dismissed"}


def test_one_gesture_decides_one_finding(visit, tmp_path):
    page = visit(written(FOUR, tmp_path))
    page.dblclick("#dismiss")
    press(page, ["Space", "Enter"])
    for _ in range(3):
        page.keyboard.down("d")
    page.keyboard.up("d")
    page.focus("#sort")
    page.keyboard.type("cd")
    assert decided(page) == {"0": "dismissed", "1": "dismissed"}


def test_two_tabs_keep_each_others_decisions(visit, serve, tmp_path):
    address = serve(written(FOUR, tmp_path))
    first, second = visit(address), visit(address)
    press(first, "c")
    expect(second.locator("#tally")).to_contain_text("1 confirmed, 0 dismissed")
    press(second, "jd")
    expect(first.locator("#tally")).to_contain_text("1 confirmed, 1 dismissed")
    first.reload()
    assert decided(first) == {"0": "confirmed", "1": "dismissed"}


def test_the_page_says_what_the_report_says(visit, tmp_path):
    links = {
        "mixed": [link("stronger", 1e-9), link("source", 0.004, "copy")],
        "scene": [link("faint", 0.05, agreement=0.1), link("room", 0.9, "same-scene")],
        "miss": [link("far", 0.4)],
    }
    report = replace(report_of(links, independent=97, unchecked=[("train", "broken")]), gate=Gate(0.015, 0.5))
    page = visit(written(report, tmp_path), "show=all&sort=test")
    for position, rate in ((3, 0.001), (9, 0.1), (6, 0.01)):
        page.locator("#rate").fill(str(position))
        expected = report.at_rate(rate)
        shown = dict(zip(names(page), names(page, 2), strict=True))
        assert all(shown[f.test] == f.train for f in expected.clips if f.train)
        for kind in ("copy", "rerender", "same-scene"):
            assert page.text_content(f"#counts .{kind} b") == f"{expected.counts[kind]}"
            assert page.locator(f"#rows .tag.{kind}").count() == expected.counts[kind]
        assert ("passes" in page.text_content("#gate")) == (rate < 0.1)

    page.click("text=the likeliest misses")
    expect(page.locator("#show")).to_have_value("misses")
    assert (names(page), names(page, 2)) == (["scene", "miss"], ["faint", "far"])
    press(page, "c")
    assert not page.is_visible("#gate")
    assert "do not count them yet" in page.text_content("#tally")
    for words, answer in (
        ("own/12.", "is not flagged"),
        ("broken", "not checked"),
        ("own/x", "No such clip"),
    ):
        page.fill("#search", words)
        assert answer in page.text_content("#elsewhere")


def test_any_match_has_an_address_and_can_be_decided_alone(visit, tmp_path):
    long = "folder/" * 30 + "the end & #1.mp4"
    links = {"a": [link("x/1", 1e-9)], long: [link("y/2", 1e-8), link("x/1", 1e-7)]}
    page = visit(written(report_of(links, independent=9), tmp_path))
    page.set_viewport_size({"width": 800, "height": 600})
    assert page.locator("#viewer").bounding_box()["y"] < 450
    assert page.get_by_text("the end & #1.mp4", exact=True).bounding_box()["x"] < 200
    press(page, "jm")
    other = visit(tmp_path / "report.html", page.get_attribute("#permalink", "href")[1:])
    page.reload()
    for each in (page, other):
        assert [each.text_content(f"#{side}-name") for side in ("test", "train")] == [
            f"test {long}",
            "train x/1",
        ]
    press(page, "d")
    assert [row["train"] for row in json.loads(exported(page).read_text())] == ["x/1"]

    page.click("text=Causes")
    assert page.locator("#causes-tab .row").all_text_contents()[:3] == [
        *("x/12 leaked clips", "y/21 leaked clip", "x2 leaked clips")
    ]
    page.click("text=Families")
    page.reload()
    assert page.locator("#families-tab h2").all_text_contents() == ["Family 1: 4 clips"]


def test_the_list_sorts_pages_and_groups_thousands_of_findings(visit, tmp_path):
    links = {f"f{n % 3}/{n}.mp4": [link(f"source{n // 2}.mp4", (n + 1) / 100_000)] for n in range(2000)}
    report = report_of(links, independent=100, unchecked=[("test", "</script><script>alert(1)</script>")])
    page = visit(written(report, tmp_path), "rate=0.02&sort=weakest")
    expect(page.locator("#unchecked")).to_contain_text("<script>alert(1)</script>: cut off")
    assert (page.text_content("#shown"), names(page)[0]) == ("1–40 of 2,000", "f1/1999.mp4")
    page.click("#later")
    assert names(page)[0] == "f0/1959.mp4"
    page.fill("#search", "SOURCE321.")
    assert names(page) == ["f1/643.mp4", "f0/642.mp4"]
    page.select_option("#group", "folder")
    assert page.locator("#rows h2").all_text_contents() == ["f1/ (1)", "f0/ (1)"]
    page.fill("#search", "source0.")
    page.select_option("#group", "family")
    assert page.locator("#rows h2").all_text_contents() == ["Family 1 (2)"]


def test_groups_and_scenes_that_count_as_leaks_are_listed_with_the_flags(visit, tmp_path):
    links = {
        "group": [link("a", 0, "same-group")],
        "scene": [replace(link("b", 0.001, "same-scene"), tells_label=True)],
    }
    page = visit(written(report_of(links, independent=8), tmp_path))
    assert "2 of 10" in page.text_content("#headline")
    assert names(page) == ["group", "scene"]
    press(page, "djd")
    assert decided(page) == {"scene": "dismissed"}


def test_a_clean_report_has_nothing_to_review(visit, tmp_path):
    page = visit(written(report_of({}, independent=3), tmp_path))
    press(page, "jcdum")
    assert (page.text_content("#verdict"), names(page), page.is_visible("#pair")) == ("clean", [], False)


def test_the_served_page_plays_every_frame_and_saves_to_a_file(visit, scanned, tmp_path):
    root, report = scanned
    (file := tmp_path / "decisions.json").write_text('[{"test": "other", "decision": "confirm", "by": "me"}]')
    with served(root / "out", decisions=file) as server:
        page = visit(server.url)
        page.wait_for_function("() => viewer.scene.clips[1] instanceof Reel")
        chunk = page.evaluate("viewer.scene.clips[0].chunk(0)")
        image = Image.open(io.BytesIO(base64.b64decode(chunk["images"][5])))
        assert np.abs(np.asarray(image, float) - footage(1, frames=24)[5, :, ::-1]).mean() < 8
        assert (len(chunk["times"]), chunk["changed"]) == (24, False)

        press(page, "cud")
        press(visit(server.url), "jd")
        page.evaluate("inFile.sending")
        expect(visit(server.url).locator("#tally")).to_contain_text("With them the result is CLEAN")
    assert saved(file) == {"other": "confirm", HOSTILE: "dismissed", "b.mp4": "dismissed"}
    assert '"by": "me"' in file.read_text()
    assert Review.read(file, None).apply(report).verdict == "clean"
    press(page, "c")
    expect(page.locator("#tally")).to_contain_text("Not saved")


def test_the_server_answers_only_its_own_address_about_the_reports_clips(scanned, tmp_path):
    def ask(path, **headers):
        with closing(HTTPConnection(*server.server_address)) as connection:
            connection.request("GET", path, headers=headers)
            return (response := connection.getresponse()).status, response.read()

    # The project has moved since the scan, and one of its clips has changed.
    root = shutil.copytree(scanned[0], tmp_path / "moved")
    shutil.copy(root / "test/100.mp4", root / "test/b.mp4")
    (root / "train/2.mp4").unlink()
    with served(root / "out", str(root / "train"), str(root / "test")) as server:
        home = f"/{server.token}/"
        assert (server.server_address[0], ask(home)[0]) == ("127.0.0.1", 200)
        assert [ask(path)[0] for path in ("/", "/wrong/", "/frames/0/0/0/0")] == [403] * 3
        assert ask(home, Host="example.invalid")[0] == 403
        assert [ask(home + path)[0] for path in ("report.json", "../train/0.mp4", "strip/99/0/0")] == [
            404
        ] * 3
        assert json.loads(ask(home + "frames/1/0/0/0")[1])["changed"]
        assert ask(home + "strip/1/0/1") == (409, b"it is no longer in the dataset")
    with (
        pytest.raises(AuditError, match="not a JSON list"),
        served(root / "out", decisions=root / "out/matches.csv"),
    ):
        pass


def test_a_cropped_turned_and_recut_copy_is_laid_on_its_source(visit, tmp_path):
    source = footage(3, frames=2 * RATE, size=(96, 192))
    halves = np.concatenate([source[: RATE // 2], source[RATE:]])[::-1]
    save(tmp_path / "train/a.mp4", source)
    save(tmp_path / "test/b.mp4", np.rot90(halves[:, :, :96][:, :, ::-1], -1, axes=(1, 2)).copy())
    pieces = Piece((0, 1), (1, 2)), Piece((1, 1.5), (0, 0.5))
    found = Alignment(pieces, train_box=(0, 0, 0.5, 1), mirrored=True, turn=90, backwards=True)
    report = report_of({"b.mp4": [replace(link("a.mp4", kind="copy"), alignment=found)]})
    (tmp_path / "report.json").write_text(report.to_json())
    with served(
        tmp_path / "report.json",
        str(tmp_path / "train"),
        str(tmp_path / "test"),
        decisions=tmp_path / "d.json",
    ) as server:
        page = visit(server.url)
        page.wait_for_function("() => viewer.scene.clips[1] instanceof Reel")
        assert "cropped to 50%, mirrored, turned 90°, backwards, in 2 pieces" in page.text_content(
            "#strength"
        )
        for position, times in ((0.2, [0.3, 1.7]), (0.8, [1.2, 0.3])):
            frames = page.evaluate(
                "async (at) => (await framesAt(viewer.scene.clips, viewer.link, at)).map((f) => f.time)",
                position,
            )
            assert frames == pytest.approx(times, abs=1 / RATE)
        ours, theirs = page.evaluate(
            """async () => {
                const [a, b] = await changesAt(viewer.scene.clips, viewer.link, 0.2);
                return [[...a], [...a].map((_, cell) => b[sourceOf(cell, viewer.scene.turn)])];
            }"""
        )
    assert np.corrcoef(ours, theirs)[0, 1] > 0.7


def test_tracks_from_another_camera_are_laid_on_each_other(visit, tmp_path):
    page = visit(written(report_of({}, independent=1), tmp_path))
    train = [[[200 * n - 200 + 9 * t, (t - 8 * n) ** 2 - 200] for t in range(20)] for n in range(3)]
    test = [[[(y + 30) / (1 + x / 2000), x / (1 + x / 2000)] for x, y in track] for track in train]
    aligned = page.evaluate("([test, train]) => alignTracks(test, train)", [test[::-1], train])
    for ours, theirs in zip(test, aligned, strict=True):
        assert theirs[7] == pytest.approx(ours[7], abs=1)
