import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java.properties import format_properties, format_spaced, parse_properties


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("a=1\nb : 2\n  c 3\nd", [("a", "1"), ("b", "2"), ("c", "3"), ("d", "")]),
        ("# no\n  ! no\n\na = 1 # yes ", [("a", "1 # yes ")]),
        ("a = one, \\\n    two\r\nb = \\\n#3", [("a", "one, two"), ("b", "#3")]),
        ("# comment \\\na=1", [("a", "1")]),
        ("a\\ b\\=c = =d", [("a b=c", "=d")]),
        ("a = C:\\\\dir\\\\\nb = \\t\\q", [("a", "C:\\dir\\"), ("b", "\tq")]),
        ("a = \\u00e9\\uD83D\\uDE00", [("a", "é😀")]),
        ("a = C:\\users", [("a", "C:\\users")]),
        ("\ufeffa=1\ra=2\\", [("a", "1"), ("a", "2")]),
    ],
)
def test_reading(text, pairs):
    assert parse_properties(text) == pairs


@given(st.lists(st.tuples(st.text(), st.text())))
def test_what_is_written_reads_back(pairs):
    text = format_properties(pairs)
    assert text.isascii()
    assert parse_properties(text) == pairs


def test_spaced_entries_leave_urls_readable():
    pairs = [("dc:title", 'Café "Zoë"'), ("a url", "http://h/?a=b#c"), ("k", "=x")]
    text = format_spaced(pairs)
    assert text == 'dc\\:title = Caf\\u00E9 \\"Zo\\u00EB\\"\na\\ url = http://h/?a=b#c\nk = =x\n'
    assert parse_properties(text) == pairs
