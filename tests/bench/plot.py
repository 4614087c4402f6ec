"""Draws each training job as a bar along the wall clock, in SVG."""

WIDTH, LEFT, RIGHT, LINE = 860, 215, 30, 19
LOOKS = {
    "training": ("#0072b2", "training"),
    "lost": ("#d55e00", "training, done again later"),
    "saving": ("#f0c030", "saving"),
    "starting": ("#555555", "starting"),
    "waiting": ("#dddddd", "between attempts"),
}


def text(x, y, words, extra=""):
    return f'<text x="{x:.0f}" y="{y}"{extra}>{words}</text>'


def box(x, y, width, colour):
    return f'<rect x="{x:.1f}" y="{y - 11}" width="{width:.1f}" height="14" fill="{colour}"/>'


def legend(y):
    x = LEFT
    for colour, words in LOOKS.values():
        yield box(x, y, 14, colour) + text(x + 19, y, words)
        x += 38 + 6.2 * len(words)


def bar(y, name, journal, scale):
    yield text(LEFT - 8, y, name, ' text-anchor="end"')
    for kind, start, end in journal.spans():
        if (end - start) * scale >= 0.1:
            yield box(LEFT + start * scale, y, (end - start) * scale, LOOKS[kind][0])
    if not journal.finished:
        yield text(LEFT + journal.wall * scale + 3, y, "...")


def axis(y, longest, scale):
    for second in range(0, int(longest) + 1, 60):
        x = LEFT + second * scale
        yield f'<path d="M{x:.1f} {y - 18}v5" stroke="#555"/>'
        yield text(x, y, second, ' text-anchor="middle"')
    yield text(LEFT - 16, y, "seconds of wall time", ' text-anchor="end"')


def timelines(groups):
    """`groups` maps a title to the contenders' journals."""
    longest = max(journal.wall for group in groups.values() for journal in group.values())
    scale = (WIDTH - LEFT - RIGHT) / longest
    y = 22
    parts = list(legend(y))
    for title, group in groups.items():
        y += LINE + 10
        parts.append(text(LEFT, y, title.capitalize(), ' font-weight="bold"'))
        for name, journal in group.items():
            y += LINE
            parts += bar(y, name, journal, scale)
    parts += axis(y + 28, longest, scale)
    size = f'width="{WIDTH}" height="{y + 40}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif"'
            ' font-size="12">',
            f'<rect {size} fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )
