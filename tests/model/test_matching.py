import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java.regex import PatternError
from norconex_py.model.matching import Method, Restriction, TextMatcher, restricted_to
from norconex_py.model.metadata import Metadata


def matcher(pattern, method="basic", flags=""):
    return TextMatcher(pattern=pattern, method=Method(method), **dict.fromkeys(flags.split(), True))


@pytest.mark.parametrize(
    ("pattern", "method", "flags", "hit", "miss"),
    [
        ("a.c", "basic", "", "a.c", "abc"),
        ("a", "basic", "", "a", "a\n"),
        ("", "basic", "", "", "a"),
        ("red", "basic", "partial", "a red rose", "Red"),
        ("red", "basic", "ignore_case", "RED", "reds"),
        ("été", "basic", "ignore_case", "ÉTÉ", "ete"),
        ("ete", "basic", "ignore_diacritic", "été", "Été"),
        ("été", "basic", "ignore_diacritic ignore_case", "ETE", "eta"),
        ("a", "basic", "trim", " a\n", "\xa0a"),
        ("a", "basic", "match_empty", "", " "),
        ("a", "basic", "match_empty trim", " ", "b"),
        ("a , b.,", "csv", "", "b.", ""),
        ("a,b", "csv", "partial", "cb", "c,"),
        ("r*.p?f", "wildcard", "", "r\n1.pdf", "r1xpdf"),
        ("[a]+", "wildcard", "", "[a]+", "aa"),
        (r"a.\d", "regex", "", "a\n1", "a\n1b"),
        (r"^\d", "regex", "partial", "1a", "a1"),
        (r"cafe-\d+", "regex", "ignore_diacritic", "café-1", "café-12"),
    ],
)
def test_methods_and_flags(pattern, method, flags, hit, miss):
    built = pickle.loads(pickle.dumps(matcher(pattern, method, flags)))
    assert built.matches(hit)
    assert not built.matches(miss)


@pytest.mark.parametrize(
    ("pattern", "warns"), [(r"cafe-\d+", True), ("[a-z]", True), ("cafes?", True), (r"(cafe|the)\..*", False)]
)
def test_ignoring_accents_warns_where_it_changes_a_regex(pattern, warns):
    assert any(matcher(pattern, "regex", "ignore_diacritic").check()) is warns
    assert not any(matcher(pattern, "regex").check())
    assert not any(matcher(pattern, "basic", "ignore_diacritic").check())


def test_no_pattern_matches_everything_and_replaces_nothing():
    assert TextMatcher().matches("a")
    assert TextMatcher().replace("a", "b") == "a"


@pytest.mark.parametrize(
    ("pattern", "method", "flags", "text", "replacement", "expected"),
    [
        ("a", "basic", "", "a", "$1\\", "$1\\"),
        ("a", "basic", "replace_all", "aa", "b", "aa"),
        ("a", "basic", "partial", "aa", "b", "ba"),
        ("a", "basic", "partial replace_all", "aa", "b", "bb"),
        ("a", "basic", "", "a", None, "a"),
        ("a", "basic", "trim", " a ", "b", "b"),
        ("a,b", "csv", "partial replace_all", "abc", "", "c"),
        ("[*]", "wildcard", "partial", "a[1]b[2]c", "X", "aXc"),
        (r"(\w)(\d)", "regex", "", "a1", "$2$1", "1a"),
        (".*", "regex", "", "ab", "x", "x"),
        ("creme", "basic", "ignore_diacritic partial", "la crème", "X", "la X"),
    ],
)
def test_replace(pattern, method, flags, text, replacement, expected):
    assert matcher(pattern, method, flags).replace(text, replacement) == expected


def test_bad_patterns_and_replacements_are_found_at_once():
    with pytest.raises(PatternError):
        matcher("[", "regex")
    with pytest.raises(PatternError):
        matcher("a", "regex").check_replacement("$1")


@pytest.mark.parametrize(
    ("pattern", "method", "exact", "in_any_case"),
    [
        ("title", "basic", [], ["Title"]),
        ("Title", "basic", ["Title"], ["Title"]),
        ("author,title", "csv", ["author"], ["Title", "author"]),
        ("t.*", "regex", [], []),
        (None, "basic", ["Title", "author"], ["Title", "author"]),
    ],
)
def test_plain_names_ignore_case_where_the_metadata_does(pattern, method, exact, in_any_case):
    for case_sensitive, names in ((True, exact), (False, in_any_case)):
        metadata = Metadata({"Title": ["Title"], "author": ["author"]}, case_sensitive=case_sensitive)
        assert matcher(pattern, method).fields(metadata) == names
        assert matcher(pattern, method).values(metadata) == names


@pytest.mark.parametrize(
    ("field", "value", "holds"),
    [
        ("kind", "b", True),
        ("kind", "c", False),
        ("other", "a", False),
        (None, "b", True),
        ("kind", None, False),
        ("other", None, True),
    ],
)
def test_restrictions(field, value, holds):
    metadata = Metadata({"kind": ["a", "b"]})
    restriction = Restriction(field_matcher=matcher(field), value_matcher=matcher(value))
    never = Restriction(value_matcher=matcher("z"))
    assert restricted_to([never, restriction], metadata) is holds
    assert restricted_to([], metadata)


@given(
    st.text("aAkéÉ.*, ", max_size=3),
    st.sampled_from(["basic", "csv", "wildcard"]),
    st.sets(st.sampled_from(["ignore_case", "ignore_diacritic", "partial"])).map(" ".join),
    st.text("aAk\u212aéÉ.*, ", max_size=3),
)
def test_the_shortcuts_agree_with_the_regular_expression(pattern, method, flags, text):
    built = matcher(pattern, method, flags)
    for subject in (text, pattern, pattern.swapcase(), text + pattern):
        found = built.regex.search(subject) if built.partial else built.regex.fullmatch(subject)
        assert built.matches(subject) is (found is not None)
        if found:
            assert built.replace(subject, "$") == built.regex.replace_first(subject, r"\$")
