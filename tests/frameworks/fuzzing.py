"""What the fuzzers share.

They draw the same few cases on every run. With DEVSPAN_TEST_CASES set, they draw that many new
ones.
"""

import functools
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ASKED_FOR = os.environ.get("DEVSPAN_TEST_CASES")
USUAL_CASES = 100
CHARACTERS = st.characters(exclude_categories=())  # with the surrogates


def fuzz(*strategies, share=1.0):
    """As Hypothesis's `given`. A slow test draws only its `share` of the cases."""
    chosen = settings(
        max_examples=max(1, int(share * int(ASKED_FOR or USUAL_CASES))),
        derandomize=not ASKED_FOR,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: chosen(given(*strategies)(test))


@functools.cache
def pieces_from(words):
    @st.composite
    def pieces(draw):
        is_stray = draw(st.integers(0, 9)) == 9
        return draw(CHARACTERS) if is_stray else words[draw(st.integers(0, len(words) - 1))]

    return pieces()


def soup(words, most=30):
    """Text made of those words in any order, with a stray character here and there."""
    return st.lists(pieces_from(tuple(words)), max_size=most).map("".join)


@st.composite
def damaged(draw, texts, words):
    """One of the `texts`, with a few short stretches replaced by some of the `words`."""
    text = draw(texts)
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(soup(words, 3)) + text[at + draw(st.integers(0, 6)) :]
    return text
