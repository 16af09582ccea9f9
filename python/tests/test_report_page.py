"""The page of `driftline report`, in a headless browser with no network and no WebGL."""

import json
import os
import shutil
import subprocess

import pytest

sync_api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
expect = sync_api.expect

HOSTILE = "</script><b>"

# A track is drawn in a bright colour; outlines and signs are dull.
BRIGHT_PIXELS = """canvas => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const found = [];
    for (let at = 0; at < data.length; at += 4) {
        const colour = [data[at], data[at + 1], data[at + 2]];
        if (Math.max(...colour) - Math.min(...colour) > 110) found.push([(at / 4) % width, Math.floor(at / 4 / width)]);
    }
    return found;
}"""


def make_report(folder, simulate, run=()):
    for arguments in [
        ["simulate", "-o", "frame", *simulate],
        ["run", "frame", "-o", "out", "--backend", "cpu", *run],
        ["report", "out", "-o", "page.html", "--json", "figures.json", "--truth", "frame"],
    ]:
        done = subprocess.run(["driftline", *arguments], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def barrel(tmp_path_factory):
    """A long frame of digits, silicon hits and tracklets."""
    return make_report(tmp_path_factory.mktemp("barrel"), ["--collisions", "8"])


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        assert "chromium" not in os.environ.get("DRIFTLINE_REQUIRE", "").split(","), "chromium is required"
        pytest.skip("chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-3d-apis"])


@pytest.fixture
def open_page(browser):
    """Fails the test if a page logs an error or asks for anything but itself."""
    context = browser.new_context(offline=True, viewport={"width": 1280, "height": 1100})
    context.set_default_timeout(120_000)
    faults = []

    def open_(folder):
        page, address = context.new_page(), (folder / "page.html").as_uri()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url != address and faults.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_
    context.close()
    assert faults == []


def figures_of(folder):
    return json.loads((folder / "figures.json").read_text())


def bright_pixels(page):
    page.evaluate("new Promise(resume => requestAnimationFrame(() => requestAnimationFrame(resume)))")
    return page.locator("canvas.space").evaluate(BRIGHT_PIXELS)


def span(pixels, axis):
    return max(pixel[axis] for pixel in pixels) - min(pixel[axis] for pixel in pixels)


def tracks_shown(page):
    return int(page.locator(".status").inner_text().split()[1].replace(",", ""))


def test_every_part_is_drawn(barrel, open_page):
    page = open_page(barrel)
    for title in [
        *["Energy loss in the TPC", "Transverse momentum", "Pseudorapidity", "Azimuth", "Quality of the fits"],
        *["TPC clusters by sector", "Silicon hits by layer", "Along the beam", "Time in each stage"],
        *["Efficiency", "Fakes", "Clones", "Resolution", "Width of the pulls", "Pulls"],
    ]:
        card = page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))
        assert card.locator(".trace, .hm").count() > 0, title
    efficiency = figures_of(barrel)["scores"]["tpc"]["efficiency"]
    expect(page.locator(".card", has_text="Findable:")).to_contain_text(f"{efficiency:.2%}")
    page.get_by_role("group", name="Against").get_by_role("button", name="η").click()
    expect(page.locator(".card", has_text="Of findable primaries").locator(".xtitle")).to_have_text("η")


def test_the_display_turns_and_zooms(barrel, open_page):
    page = open_page(barrel)
    page.get_by_role("button", name="Side", exact=True).click()
    side = bright_pixels(page)
    page.get_by_role("button", name="End", exact=True).click()
    end = bright_pixels(page)

    page.locator("canvas.space").hover()
    page.mouse.wheel(0, 462)  # to half the size
    page.wait_for_timeout(500)
    assert span(bright_pixels(page), 1) == pytest.approx(span(end, 1) / 2, rel=0.1)

    page.get_by_role("button", name="End", exact=True).click()
    box = page.locator("canvas.space").bounding_box()
    page.mouse.move(box["x"] + 200, box["y"] + 200)
    page.mouse.down()
    page.mouse.move(box["x"] + 462, box["y"] + 200, steps=3)  # a quarter turn
    page.mouse.up()
    turned = bright_pixels(page)
    assert turned != end
    assert span(turned, 0) / span(turned, 1) == pytest.approx(span(side, 0) / span(side, 1), rel=0.1)
    expect(page.locator(".details")).to_be_hidden()


def test_a_time_window_holds_its_tracks_and_a_click_names_one(barrel, open_page):
    page = open_page(barrel)
    tracks = page.evaluate("JSON.parse(document.getElementById('data').textContent).scene.tracks")
    page.get_by_role("button", name="Whole frame").click()
    assert tracks_shown(page) == len(tracks) == figures_of(barrel)["summary"]["counts"]["tracks"]

    middle = round(sorted(track["moment"] for track in tracks)[len(tracks) // 2], 1)
    start, end = round(middle - 1, 1), round(middle + 1, 1)
    for name, time in [("From (µs)", start), ("To (µs)", end)]:
        page.get_by_label(name).fill(str(time))
        page.get_by_label(name).press("Enter")
    inside = {f"Track {track['id']}": track for track in tracks if start <= track["moment"] <= end}
    assert 0 < tracks_shown(page) == len(inside) < len(tracks)

    pixels = bright_pixels(page)
    x, y = pixels[len(pixels) // 4]
    page.locator("canvas.space").click(position={"x": x, "y": y})
    track = inside[page.locator(".details h3").inner_text()]
    expect(page.locator(".details")).to_contain_text(f"{1 / abs(track['fit'][5]):.3f} GeV")
    page.locator("canvas.space").click(position={"x": 5, "y": 150})
    expect(page.locator(".details")).to_be_hidden()


def test_a_calorimeter_shows_the_cells_and_clusters_of_each_event(tmp_path, open_page):
    page = open_page(make_report(tmp_path, ["--detector", "atlas-calo", "--collisions", "2"]))
    expect(page.locator(".warnings li").last).to_have_text("The result has no tracks to score against the truth.")
    card = page.locator(".card", has_text="Cells and clusters")
    events = figures_of(tmp_path)["figures"]["calo"]["events"]
    assert len(events) == 2
    for event in events:
        page.get_by_label("Calorimeter event").select_option(event["event"])
        expect(card).to_contain_text(f"Clusters: {event['count']:,}")
        expect(card.locator(".point")).to_have_count(len(event["clusters"]))
        expect(card.locator(".hm image")).to_have_count(1)
        assert max(map(max, event["towers"])) > 1


def test_names_and_warnings_stay_text_and_events_can_be_chosen(tmp_path, open_page):
    simulate = ["--detector", "star", "--collisions", "3", "--points"]
    make_report(tmp_path, simulate, ["--set", f'name="{HOSTILE}"'])
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    summary["warnings"] = [f"<img src=x> {HOSTILE}"]
    (tmp_path / "out/summary.json").write_text(json.dumps(summary))
    subprocess.run(["driftline", "report", "out", "-o", "page.html"], cwd=tmp_path, check=True)

    page = open_page(tmp_path)
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".warnings li")).to_have_text(summary["warnings"])
    assert page.locator("b, img").count() == 0
    counts = []
    for event in range(3):
        page.get_by_label("Event", exact=True).select_option(index=event)
        counts.append(tracks_shown(page))
    assert sum(counts) == summary["counts"]["tpc_tracks"] > max(counts)
