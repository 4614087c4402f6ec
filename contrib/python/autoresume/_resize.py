"""Carries a place in the data over to another number of ranks, and says what that comes to."""

from __future__ import annotations

from . import _shares
from ._dealt import DealtFeed, is_dealt, trained_samples
from ._decks import Deck, NoDeckError
from ._feed import State


def saved_layout(place: State, deck: Deck) -> State:
    """Raises NoDeckError unless the saved place counts in the order that `deck` gives."""
    layout: State | None = place["layout"] if "layout" in place else _guess_layout(place, deck)
    if layout is None or "samples" not in layout:
        raise NoDeckError("the checkpoint was saved with another kind of loader")
    if layout["samples"] != deck.samples or bool(layout["size"]) != bool(deck.size):
        raise NoDeckError(f"the data's length changed from {layout['samples']} to {deck.samples}")
    return layout


def _guess_layout(place: State, deck: Deck) -> State | None:
    """Releases up to 0.3 noted only the ranks and the epoch's length, which must then agree."""
    ways = place["shape"]["ranks"]
    if len(deck.share(deck.blank(), 0, ways)) != place["shape"].get("batches in an epoch"):
        return None
    return deck.layout(ways)


def carried_over(place: State, feed: DealtFeed) -> State | None:
    """The feed's state for rank 0's saved place, or None if no epoch had begun."""
    if place["data"] is None:
        return None
    layout = saved_layout(place, feed.deck)
    if not is_dealt(place):
        deck = feed.deck.adopt(place, layout["ways"])
    elif place["data"]["begun"] and not place["batch"]:
        deck = {**place["data"]["deck"], "origin": place["data"]["deck"].get("upcoming")}
    else:
        deck = place["data"]["deck"]
    return feed.state_at(trained_samples(place, layout), deck)


def changes(then: State, now: State) -> str:
    names = ["ranks"] if then["ranks"] != now["ranks"] else list({**then, **now})
    return " and ".join(
        f"the number of {name} changed from {then.get(name)} to {now.get(name)}"
        for name in names
        if then.get(name) != now.get(name)
    )


def unit(deck: Deck) -> str:
    return "samples" if deck.size else "batches"


def kept(feed: DealtFeed) -> str:
    """How an update is made."""
    deck, passes = feed.deck, feed.accumulation
    text = (
        f"each update has {feed.each * (deck.size or 1)} {unit(deck)}, "
        f"with an accumulation of {passes} on {deck.ways} rank{'s' * (deck.ways > 1)}"
    )
    if fillers := passes * deck.ways - feed.each:
        fewest = _shares.ceil_div(feed.each, passes)
        text += (
            f"; {fillers} of its {passes * deck.ways} batches only fill up and count for nothing, "
            f"so a number of ranks that divides {feed.each} wastes less"
        )
        if fewest < deck.ways:
            text += f", and {fewest} would be as fast"
    return text
