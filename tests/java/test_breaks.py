"""The tables hold what Java 17 gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java import breaks

SENTENCES = [
    ("", []),
    ("One. Two! three? Four", ["One. ", "Two! ", "three? ", "Four"]),
    ("See fig. two. Then stop.", ["See fig. two. ", "Then stop."]),
    ("Pi is 3.14. 7 is not.", ["Pi is 3.14. 7 is not."]),
    ("Dr. Brook left.", ["Dr. ", "Brook left."]),
    ('"Go." He went.', ['"Go." ', "He went."]),
    ("It ended. (so they say)", ["It ended. ", "(so they say)"]),
    ("two spaces.  end it", ["two spaces.  ", "end it"]),
    ("A line\nruns on.\nNext.", ["A line\nruns on.\n", "Next."]),
    ("Wait... What?! No.", ["Wait... ", "What?! ", "No."]),
    ("晴れです。雨です。", ["晴れです。", "雨です。"]),
    ("See a.b.Com now", ["See a.b.Com now"]),
    ('He said."Go on"', ['He said."', 'Go on"']),
    ("Un été. Été fini.", ["Un été. ", "Été fini."]),
]
WORDS = [
    ("A well-known pilot's boat", ["A", "well-known", "pilot's", "boat"]),
    ("3.14 and 1,000 or 50%", ["3.14", "and", "1,000", "or", "50%"]),
    ("$5 #1 x86_64", ["x86", "64"]),
    ("example.com, end.", ["example.com", "end"]),
    ("don’t", ["don", "t"]),
    ("東京タワーのB2", ["東京", "タワー", "の", "B2"]),
]


@pytest.mark.parametrize(("text", "expected"), SENTENCES)
def test_sentences(text, expected):
    assert breaks.sentences(text) == expected


@pytest.mark.parametrize(("text", "expected"), WORDS)
def test_words(text, expected):
    assert breaks.words(text) == expected


@given(st.text('aB1 .!"()\n。'))
def test_sentences_lose_nothing(text):
    assert "".join(breaks.sentences(text)) == text
