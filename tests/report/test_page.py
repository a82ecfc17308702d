"""The page, in a real browser."""

import shutil

import pytest

from benchmarks.footage import footage
from lineage_audit import scan
from lineage_audit.report import page as report_page
from tests.report.making import link, report_of
from tests.scanning.clips import save, small_split

playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need playwright")
expect = playwright.expect

OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
HOSTILE = "=<img src=x onerror=alert(1)>{{1+1}}\t'.mp4"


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
    context, faults = browser.new_context(offline=True, reduced_motion="reduce"), []
    context.set_default_timeout(120_000)
    expect.set_options(timeout=60_000)

    def open_(path):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(("data:", "blob:", path.as_uri())) or faults.append(r))
        page.goto(path.as_uri())
        return page

    yield open_
    context.close()
    assert not faults


def written(report, folder):
    (folder / "report.html").write_text(report_page.render(report, report_page.Previews()), encoding="utf-8")
    return folder / "report.html"


def names(page):
    return page.locator(".row .names div:first-child").all_text_contents()


def test_a_review_by_keyboard_is_honoured_by_the_next_scan(visit, tmp_path):
    train, test = small_split(tmp_path)
    save(test / HOSTILE, footage(1, frames=24)[:, :, ::-1].copy())
    save(test / "b.mp4", footage(2, frames=24), crf=28)
    scan(train, test, out=tmp_path / "out", workers=1)
    page = visit(tmp_path / "out/report.html")
    expect(page.locator("h1")).to_contain_text("contaminated 2 of 5 test clips")
    assert names(page) == [HOSTILE.replace("\t", "\\t"), "b.mp4"]
    expect(page.locator("#overlay-name")).to_contain_text("Train is mirrored")

    screens = "['test', 'train'].map((id) => document.getElementById(`${id}-screen`).toDataURL())"
    before = page.evaluate(screens)
    page.locator("#scrub").fill("800")
    assert len({*before, *page.evaluate(screens)}) == 4
    page.locator("#scrub").blur()
    page.keyboard.press("Space")
    expect(page.locator("#scrub")).not_to_have_value("800")

    for key in "cudc":
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#tally")).to_contain_text("1 confirmed, 1 dismissed")
    with page.expect_download() as download:
        page.keyboard.press("e")
    download.value.save_as(tmp_path / "decisions.json")
    report = scan(train, test, decisions=tmp_path / "decisions.json", out=tmp_path / "out", workers=1)
    assert [(finding.test, finding.decision) for finding in report.flagged] == [("b.mp4", "confirmed")]

    # Another reviewer's export carries the earlier decisions on.
    page.evaluate("localStorage.clear()")
    page.reload()
    with page.expect_download() as again:
        page.click("#export")
    rows = [
        sorted(file.value.path().read_text().replace(",\n", "\n").splitlines()) for file in (download, again)
    ]
    assert rows[0] == rows[1]


def test_the_controls_agree_with_the_library_over_ten_thousand_findings(visit, tmp_path):
    links = {f"f{n % 3}/{n}.mp4": [link(f"source{n // 2}.mp4", (n + 1) / 500_000)] for n in range(10_000)}
    report = report_of(links, independent=100, unchecked=[("test", "</script><script>alert(1)</script>")])
    page = visit(written(report, tmp_path))
    expect(page.locator("#unchecked")).to_contain_text("<script>alert(1)</script>: cut off")
    for position, rate in ((3, 0.001), (7, 0.02)):
        page.locator("#rate").fill(str(position))
        expected = report.at_rate(rate)
        assert page.text_content("#shown") == f"1–40 of {len(expected.flagged):,}"
        assert page.text_content("#counts .nearby b") == f"{expected.counts['nearby']:,}"
        assert page.text_content("#verdict") == expected.verdict
    page.select_option("#sort", "weakest")
    assert names(page)[0] == "f0/9999.mp4"
    page.click("#later")
    assert names(page)[0] == "f2/9959.mp4"
    page.fill("#search", "SOURCE4321.")
    assert names(page) == ["f0/8643.mp4", "f2/8642.mp4"]
    page.select_option("#group", "folder")
    assert page.locator("#rows h2").all_text_contents() == ["f0/ (1)", "f2/ (1)"]
    page.fill("#search", "source0.")
    page.select_option("#group", "family")
    assert page.locator("#rows h2").all_text_contents() == ["Family 1 (2)"]


def test_a_clean_report_has_nothing_to_review(visit, tmp_path):
    page = visit(written(report_of({}, independent=3), tmp_path))
    for key in "jcdu":
        page.keyboard.press(key)
    assert (page.text_content("#verdict"), names(page), page.is_visible("#viewer")) == ("clean", [], False)


def test_tracks_from_another_camera_are_laid_on_each_other(visit, tmp_path):
    page = visit(written(report_of({}, independent=1), tmp_path))
    train = [[[200 * n - 200 + 9 * t, (t - 8 * n) ** 2 - 200] for t in range(20)] for n in range(3)]
    test = [[[(y + 30) / (1 + x / 2000), x / (1 + x / 2000)] for x, y in track] for track in train]
    aligned = page.evaluate("([test, train]) => alignTracks(test, train)", [test[::-1], train])
    for ours, theirs in zip(test, aligned, strict=True):
        assert theirs[7] == pytest.approx(ours[7], abs=1)
