"""The table, the page, and the command line."""

import re
import unicodedata
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
from recording import Recorder, many_attempts, three_attempts

MANUAL = Path(__file__).parents[2] / "docs/command.md"


class Page(HTMLParser):
    """Fails on tags that do not nest. `bars` has each bar's widths by kind, in percent."""

    def __init__(self, html):
        super().__init__()
        self.open, self.tags, self.attributes, self.bars, self.text = [], set(), set(), [], ""
        self.feed(html)
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.attributes |= set(attributes)
        if tag != "meta":
            self.open.append(tag)
        if attributes.get("class") == "bar":
            self.bars.append(Counter())
        if "style" in attributes:
            width = re.fullmatch(r"flex:([\d.]+)", attributes["style"])
            self.bars[-1][attributes["class"]] += 100 * float(width[1])

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


def test_the_manual_shows_what_the_command_prints(run, read):
    three_attempts(run)
    table = read.table().replace(str(read.folder), "/scratch/run1")
    assert f"```text\n{table}```" in MANUAL.read_text()


def test_the_manual_names_every_field_and_kind(run, read):
    three_attempts(run)
    history = read.json()
    attempt = history["attempts"][0]
    parts = [history, attempt, attempt["steps"][0], attempt["timeline"][0], attempt["spent_ms"]]
    assert {key for part in parts for key in part if f"`{key}`" not in MANUAL.read_text()} == set()


@pytest.mark.parametrize("count", [1, 100])
def test_the_bars_are_to_scale(run, read, count):
    many_attempts(run, count)
    history = read.json()
    whole, job, *rows = Page(read.page()).bars

    def percent(spent, scale):
        return pytest.approx({k: 100 * ms / scale for k, ms in spent.items() if ms}, abs=0.05)

    spent = history["total"]["spent_ms"]
    assert whole == percent(spent, sum(spent.values()))
    assert job == percent(spent, sum(spent.values()))
    longest = max(attempt["ran_ms"] for attempt in history["attempts"])
    assert rows == [percent(a["spent_ms"] | {"queued": 0}, longest) for a in history["attempts"]]


def test_the_page_stays_small_with_many_saves_and_says_what_it_leaves_out(run, read):
    many_attempts(run, 600)
    run.start(10**7, 10**7, 10**7)
    for save in range(1, 20_001):
        run.commit(10**7 + 10 * save, 10**7 + save, 1)
    page = read.page()
    assert len(page) < 1_000_000
    assert "of all 601 attempts, but only the last 500 are drawn" in page
    assert Page(page).bars[-1]["saving"] == pytest.approx(10, abs=0.05)


def test_users_text_stays_text(read):
    text = "<script>a()</script>\"'><b onclick=a>&amp;%s%n \x1b[2J\x07\x7f\x9b\r\n\u202e\u65e5"
    shown = "<script>a()</script>\"'><b onclick=a>&amp;%s%n ?[2J????? ???\u65e5"
    read.folder = read.home / (text.replace("/", "") + "\udcff")
    run = Recorder(read.folder)
    run.start(0, 10, name=text, nodes=text, cluster=text)
    run.event(12, "abandoned", detail=text + "\u65e5" * 5000, cluster=text)
    run.event(15, "commit", "<i>", step=1, cluster=text)
    run.event(20, "ended", ending=text, detail=text, cluster=text)
    run.raw(b'{"time_ms": 1, "job": 5, "attempt": 0, "event": "start", "name": "\x9b\xff"}\n')
    table, html = read.table(), read.page()
    page = Page(html)
    for output in [table, html, read.output("history", read.folder, "--json")]:
        assert {c for c in output if unicodedata.category(c) == "Cc"} == {"\n"}
    assert table.count(shown) >= 6
    assert page.text.count(shown) >= 6
    assert "stage <i>" in page.text
    assert page.tags.isdisjoint({"script", "link", "img", "a", "iframe"})
    assert page.attributes.isdisjoint({"onclick", "src", "href"})
    assert "url(" not in html
    assert "default-src 'none'" in html


def test_where_the_report_goes(run, read):
    three_attempts(run)
    default = read.home / "autoresume-report.html"
    assert read.output("report", "run") == f"{default.name}\n"
    assert "94%" in Page(default.read_text()).text
    assert read.output("report", "run", "--output=a b.html") == "a b.html\n"
    assert (read.home / "a b.html").read_text().endswith("</html>\n")

    default.unlink()
    default.symlink_to("precious")
    for options in [[], ["--output=missing/page.html"], ["--output=/dev/full"]]:
        result = read("report", "run", *options)
        assert (result.returncode, result.stdout) == (3, "")
        assert "name another file with --output" in result.stderr
    assert not (read.home / "precious").exists()


@pytest.mark.parametrize(
    "line", ["history", "history a b", "history a --output=x", "report a --json --output=x"]
)
def test_a_wrong_command_line(read, line):
    result = read(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("autoresume: ")
