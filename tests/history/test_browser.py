"""The report as a real browser draws it, with every kind of bar."""

import itertools
import re

import pytest
from browser import Browser
from recording import many_attempts

pytestmark = pytest.mark.long

KINDS = "queued starting training running saving stopping lost unknown unrecorded".split()  # noqa: SIM905
VIEWS = pytest.mark.parametrize(
    ("width", "scheme"), [(1280, "light"), (1280, "dark"), (800, "light"), (360, "dark")]
)

# Each bar's pieces and each key of the legend: where it is, its mean colour on the screen, and the
# tooltip that a pointer in its middle gets. `below` is the colour just under its right end.
MEASURE = """() => {
    const colour = (x, y, width, height) => {
        const data = pixels.getImageData(x, y, width, height).data, sum = [0, 0, 0];
        data.forEach((value, i) => { if (i % 4 < 3) sum[i % 4] += value * 4 / data.length; });
        return sum;
    };
    const measure = each => {
        const box = each.getBoundingClientRect();
        const [x, y] = [Math.round(box.x), Math.round(box.y)];
        const under = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return {
            kind: each.className, left: box.left, right: box.right, height: box.height,
            colour: colour(x, y, Math.max(Math.round(box.right) - x, 1), Math.round(box.height)),
            below: colour(Math.round(box.right) - 1, Math.round(box.bottom) + 1, 1, 1),
            tip: under.title, words: each.parentNode.innerText,
            pieces: [...each.children].map(measure),
        };
    };
    const all = selector => [...document.querySelectorAll(selector)].map(measure);
    return { bars: all(".bar"), keys: all(":not(.bar) > i"), paper: colour(0, 0, 4, 4) };
}"""

# Text that runs out of its cell, its tile or the window.
OVERFLOWS = """() => [...document.querySelectorAll("html, h1, h2, p, td, th, dl div, .axis")]
    .filter(each => each.clientWidth && each.scrollWidth > each.clientWidth + 1)
    .map(each => each.innerText)"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, read):
    def show(width, scheme):
        page = read.home / read.output("report", read.folder).strip()
        browser.show(page, width, scheme)
        assert (browser.requests(), browser.complaints()) == ([page.as_uri()], [])
        assert browser.run(OVERFLOWS) == []
        return browser.run(MEASURE)

    return show


def every_kind(run):
    run.start(0, 3600)
    run.event(4500, "training", step=1)
    run.commit(10_000, 4000, 700)
    run.commit(16_000, 8400, 700, for_stop=True)
    run.end(16_900, "timeout", 8400)
    run.start(16_900, 20_000, 8400, nodes="gpu[07-08]")
    run.event(20_900, "training", step=8401)
    run.commit(26_000, 12_400, 2)
    run.end(29_000, "failure", 14_480, detail="was killed by signal 11")
    # The next attempt's ending is missing, and so is what came until the requeue.
    run.start(29_000, 31_000, 12_400, nodes="gpu[03,07]")
    run.event(31_900, "training", step=12_401)
    run.commit(35_000, 15_000, 700)
    run.event(38_000, "hang")
    run.start(41_000, 43_000, 15_000, nodes=",".join(f"rack{n}-gpu{n}" for n in range(12)))
    run.event(44_000, "training", step=15_001)
    run.commit(48_000, 18_000, 700, for_stop=True)
    run.end(48_020, "stop", 18_000, detail="there is a STOP file")
    # A program without the library shows only its checkpoints.
    run.new_job(42)
    run.start(90_000, 90_600, 18_000, name="<script>alert(1)</script>")
    run.event(95_000, "seen", step=20_000)
    run.end(97_000, "finished")


def spans(attempts, start):
    """Each (kind, from, to) from `start` on, by the JSON, with what lies between two attempts."""
    for piece in (piece for attempt in attempts for piece in attempt["timeline"]):
        if piece["from_ms"] > start:
            yield "unrecorded", start, piece["from_ms"]
        if piece["to_ms"] > start:
            yield piece["kind"], piece["from_ms"], piece["to_ms"]
            start = piece["to_ms"]


def bars_of(history):
    """The spans of each bar of the page, and the time that fills its width."""
    spent = history["total"]["spent_ms"]
    edges = [0, *itertools.accumulate(spent[kind] for kind in KINDS[:-1])]
    yield list(zip(KINDS, edges, edges[1:], strict=False)), edges[-1]
    for _, group in itertools.groupby(history["attempts"], lambda attempt: attempt["job"]):
        attempts = list(group)
        whole = list(spans(attempts, attempts[0]["queued_ms"]))
        yield whole, whole[-1][2] - whole[0][1]
        for attempt in attempts:
            yield list(spans([attempt], attempt["began_ms"])), max(a["ran_ms"] for a in attempts)


def distance(one, other):
    return max(abs(a - b) for a, b in zip(one, other, strict=True))


def seconds(words):
    units = {"h": 3600, "min": 60, "s": 1}
    return sum(int(count) * units[unit] for count, unit in re.findall(r"(\d+) (\w+)", words))


@VIEWS
def test_each_piece_has_its_place_its_size_and_its_tooltip(run, read, show, width, scheme):
    every_kind(run)
    pointed = set()
    for bar, (wanted, scale) in zip(show(width, scheme)["bars"], bars_of(read.json()), strict=True):
        pixel = scale / (bar["right"] - bar["left"])
        assert bar["right"] - bar["left"] >= 300
        for piece, (kind, start, end) in zip(bar["pieces"], wanted, strict=True):
            edges = [bar["left"] + (time - wanted[0][1]) / pixel for time in (start, end)]
            assert (piece["kind"], piece["height"] >= 16) == (kind, True)
            assert [piece["left"], piece["right"]] == pytest.approx(edges, abs=0.1)
            if end - start >= 3 * pixel:
                name, length = piece["tip"].split(": ")
                assert (name, seconds(length)) == (
                    kind,
                    pytest.approx((end - start) / 1000, abs=59),
                )
                pointed.add(kind)
    assert pointed == set(KINDS)


@VIEWS
def test_each_kind_looks_like_its_key_in_the_legend_and_like_no_other(run, show, width, scheme):
    every_kind(run)
    page = show(width, scheme)
    assert (max(page["paper"]) < 50) == (scheme == "dark")
    keys = {key["words"].split(":")[0]: key["colour"] for key in page["keys"]}
    assert list(keys) == KINDS
    keys["paper"] = page["paper"]
    alike = [
        pair for pair in itertools.combinations(keys, 2) if distance(*map(keys.get, pair)) < 12
    ]
    assert alike == []
    pieces = [piece for bar in page["bars"] for piece in bar["pieces"]]
    wide = [piece for piece in pieces if piece["right"] - piece["left"] >= 5]
    assert {piece["kind"] for piece in wide} == set(KINDS)
    for piece in wide:
        nearest = min(KINDS, key=lambda kind, seen=piece["colour"]: distance(keys[kind], seen))
        assert nearest == piece["kind"]
        assert distance(piece["colour"], page["paper"]) >= 5


@VIEWS
def test_a_save_narrower_than_a_pixel_has_a_tick(run, show, width, scheme):
    every_kind(run)
    page = show(width, scheme)
    (key,) = [key for key in page["keys"] if key["kind"] == "saving"]
    (save,) = [piece for piece in page["bars"][3]["pieces"] if piece["kind"] == "saving"]
    assert save["right"] - save["left"] < 1
    assert distance(save["below"], key["colour"]) < 1


@pytest.mark.parametrize("width", [1280, 360])
def test_a_bar_of_hundreds_of_pieces_fills_its_width_without_gaps(run, show, width):
    many_attempts(run, 60)
    bar = show(width, "light")["bars"][1]
    ends = [bar["left"]] + [piece["right"] for piece in bar["pieces"]]
    starts = [piece["left"] for piece in bar["pieces"]] + [bar["right"]]
    assert len(starts) > 300
    assert starts == pytest.approx(ends, abs=0.1)


def test_requests_errors_and_overflows_would_be_noticed(browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(f'<!DOCTYPE html><img src="missing.png"><p>{"w" * 200}')
    browser.show(page, 360, "light")
    assert (tmp_path / "missing.png").as_uri() in browser.requests()
    assert browser.complaints()
    assert browser.run(OVERFLOWS)
