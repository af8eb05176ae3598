"""The tables hold what Java 17 gives."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java.regex import Pattern, PatternError, PatternTimeoutError, quote, quote_replacement

FINDS = [
    (r"\Qa.b\E+", "a.bb axb", ["a.bb"]),
    (r"\Q*.", "x*.", ["*."]),
    (r"[\Q]-\E]", "a]-", ["]", "-"]),
    (r"\w+", "été_1", ["t", "_1"]),
    (r"(?U)\w+", "été_1", ["été_1"]),
    (r"\d", "1٣", ["1"]),
    (r"(?U)\d", "1٣", ["1", "٣"]),
    (r"\s", "a \xa0\x0b", [" ", "\x0b"]),
    (r"\h", "\t\xa0\n", ["\t", "\xa0"]),
    (r"\v", "\t\n\x85", ["\n", "\x85"]),
    (r"\R", "a\r\nb\u2028", ["\r\n", "\u2028"]),
    (r"\X", "e\u0301a", ["e\u0301", "a"]),
    ("(?i)é", "Éé", ["é"]),
    ("(?iu)é", "Éé", ["É", "é"]),
    ("(?i)[a-c]+", "ABd", ["AB"]),
    ("(?iu)ß", "SS ß", ["ß"]),
    ("(?i)k", "\u212aK", ["K"]),
    ("(?iu)k", "\u212aK", ["\u212a", "K"]),
    ("a(?i)b|c", "aB C", ["aB", "C"]),
    ("((?i)a)b", "Ab AB", ["Ab"]),
    ("(?i)a(?-i:b)", "Ab AB", ["Ab"]),
    (r"\p{Alpha}+", "aéb", ["a", "b"]),
    (r"\p{IsAlphabetic}+", "aéb", ["aéb"]),
    (r"\p{Punct}", "$«.", ["$", "."]),
    (r"\p{Lu}", "aÉ", ["É"]),
    (r"\pL", "a1", ["a"]),
    (r"\P{L}", "a1", ["1"]),
    (r"\p{IsLatin}+", "aβ", ["a"]),
    (r"\p{InGreek}", "aβ", ["β"]),
    (r"\p{sc=Cyrillic}", "aж", ["ж"]),
    (r"\p{javaLowerCase}", "aB", ["a"]),
    (r"\p{javaWhitespace}", " \xa0", [" "]),
    (r"\p{Sc}", "€a", ["€"]),
    (r"\p{XDigit}+", "0fG", ["0f"]),
    ("[a-z&&[^aeiou]]+", "brave", ["br", "v"]),
    ("[a[0-9]]+", "a1b", ["a1"]),
    ("[^a[0-9]]", "a1b", ["b"]),
    ("[]a]", "]a", ["]", "a"]),
    (r"[\w-]+", "a-b c", ["a-b", "c"]),
    ("[[:alpha:]]", "b:p", [":", "p"]),
    ("[+--]", ",.", [","]),
    ("[a||b]", "|c", ["|"]),
    ("[a~~b]", "~", ["~"]),
    (".+", "a\rb\x85c\u2028d", ["a", "b", "c", "d"]),
    ("(?s).+", "a\nb", ["a\nb"]),
    ("(?d).+", "a\rb\nc", ["a\rb", "c"]),
    ("a$", "a\r\n", ["a"]),
    (r"a\Z", "a\n", ["a"]),
    (r"a\z", "a\n", []),
    ("(?m)^.", "a\rb\nc", ["a", "b", "c"]),
    ("(?m).$", "a\r\nb", ["a", "b"]),
    ("(?m)^", "a\n", [""]),
    (r"\Aa", "aa", ["a"]),
    (r"\Ga", "aaba", ["a", "a"]),
    (r"\b\S", "éa b-c", ["é", "b", "-", "c"]),
    (r"\B.", "ab c", ["b"]),
    ("a*", "baa", ["", "aa", ""]),
    ("|a", "a", ["", ""]),
    ("a++a", "aaa", []),
    ("(?>a|ab)c", "abc ac", ["ac"]),
    ("a{2,}?", "aaaa", ["aa", "aa"]),
    ("(?<=a|bc)d", "ad bcd cd", ["d", "d"]),
    ("(?<!a)b", "ab b", ["b"]),
    (".*b", "a\nab\nb", ["ab", "b"]),
    (r"(?<n>.)\k<n>", "aab", ["aa"]),
    (r"(a)\11", "aa1", ["aa1"]),
    (r"(?i)(a)\1", "aA", ["aA"]),
    (r"(a)?\1b", "b", []),
    (r"\2", "2", []),
    ("(?x) a b # c\n d", "abd", ["abd"]),
    ("(?x)[a b]", " b", ["b"]),
    (r"(?x)a\ b", "a b", ["a b"]),
    (r"\x41\u0042\0103\x{1F600}", "ABC😀", ["ABC😀"]),
    (r"\uD83D\uDE00", "😀", ["😀"]),
    (r"\cA\e\a", "\x01\x1b\x07", ["\x01\x1b\x07"]),
    (r"\N{BLACK STAR}", "★", ["★"]),
    (r"\/\-\<", "/-<", ["/-<"]),
    ("a]}", "a]}", ["a]}"]),
]
REFUSED = [
    "[",
    "(",
    ")",
    "*.html",
    "a**",
    "a{",
    "a{,2}",
    "a{2,1}",
    "[b-a]",
    "\\",
    r"\y",
    r"C:\Users",
    "(?P<n>a)",
    "(?#c)",
    "(?<a_b>x)",
    "(?<n>a)(?<n>b)",
    r"\k<n>",
    r"\p{Nope}",
    r"\p{IsNope}",
    r"\x4",
    r"\u12",
    r"\08",
    "(?z)",
    r"\N{NOPE}",
    "${url}",
]
REPLACEMENTS = [
    ("(a)(b)", "abab", "$2$1", "baba"),
    ("a", "banana", "[$0]", "b[a]n[a]n[a]"),
    ("(?<n>a)", "a", "${n}${n}", "aa"),
    ("(a)", "a", "$11", "a1"),
    ("(a)(a)(a)(a)(a)(a)(a)(a)(a)(a)(a)", "aaaaaaaaaaa", "$11$1", "aa"),
    ("(a)|b", "ab", "<$1>", "<a><>"),
    ("a", "a", r"\$1", "$1"),
    ("a", "a", "\\\\", "\\"),
    ("(a)", "a", r"\1\n", "1n"),
    (".*", "ab", "x", "xx"),
    ("", "ab", "-", "-a-b-"),
    ("a*", "baac", "-", "-b--c-"),
    ("a", "a", r"\\g<0>", r"\g<0>"),
]
SPLITS = [
    (",", "a,b,,", 0, ["a", "b"]),
    (",", "a,b,,", -1, ["a", "b", "", ""]),
    (",", "a,b,c", 2, ["a", "b,c"]),
    (",", ",a", 0, ["", "a"]),
    (",", "", 0, [""]),
    (",", ",,", 0, []),
    ("", "abc", 0, ["a", "b", "c"]),
    ("(,)", "a,b", 0, ["a", "b"]),
    (r"\s*", "a b", 0, ["a", "", "b"]),
    ("(?=b)", "bab", 0, ["ba", "b"]),
]

syntax = st.lists(
    st.sampled_from([*"ab1.*+?|()[]{},^$&-\\", r"\b", r"\Q", r"\E", "(?i)", "(?<=", r"\1", r"\p{L}"]), max_size=8
)
short_text = st.text("ab1 \n", max_size=8)


@pytest.mark.parametrize(("source", "text", "expected"), FINDS)
def test_finds_what_java_finds(source, text, expected):
    assert [found[0] for found in Pattern(source).finditer(text)] == expected


@pytest.mark.parametrize("source", REFUSED)
def test_refuses_what_java_refuses_and_names_the_pattern(source):
    with pytest.raises(PatternError) as error:
        Pattern(source)
    assert f'"{source}"' in str(error.value)


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        (r"\b{g}", {}, "not supported"),
        ("[é]", {"canon_eq": True}, "not supported"),
        ("(a{9999}){9999}", {}, "repetitions"),
        ("(" * 30 + "a" + ")+" * 30, {}, "repetitions"),
        ("(" * 30 + ")+" * 30, {}, "repetitions"),
        (r"\B{99999}", {}, "repetitions"),
        ("(" * 51 + ")" * 51, {}, "nests"),
        ("[" * 5000, {}, "nests"),
    ],
)
def test_refuses_what_it_cannot_give_javas_meaning(source, flags, cause):
    with pytest.raises(PatternError, match=cause):
        Pattern(source, **flags)


@pytest.mark.parametrize(
    ("flags", "source", "text"),
    [
        ({"ignore_case": True}, "a", "A"),
        ({"unicode_case": True}, "(?i)é", "É"),
        ({"dotall": True}, "a.", "a\n"),
        ({"multiline": True}, "a$\n^b", "a\nb"),
        ({"unix_lines": True}, ".", "\r"),
        ({"comments": True}, "a b #c", "ab"),
        ({"unicode_character_class": True}, r"\w", "é"),
        ({"canon_eq": True}, "é", "e\u0301"),
        ({"literal": True}, "a+", "a+"),
        ({"ignore_diacritic": True}, "cafe", "café"),
        ({"ignore_diacritic": True}, "café", "cafe"),
        ({"ignore_diacritic": True, "literal": True}, "e+", "é+"),
    ],
)
def test_a_flag_makes_the_match_and_survives_pickling(flags, source, text):
    assert not Pattern(source).fullmatch(text)
    assert pickle.loads(pickle.dumps(Pattern(source, **flags))).fullmatch(text)


def test_the_three_ways_to_match():
    pattern = Pattern("a|ab")
    assert pattern.fullmatch("ab")[0] == "ab"
    assert pattern.match("abc")[0] == "a"
    assert not pattern.match("ca")
    assert pattern.search("aca", 1).start() == 2


@pytest.mark.parametrize(("source", "text", "replacement", "expected"), REPLACEMENTS)
def test_replaces_as_java_does(source, text, replacement, expected):
    assert Pattern(source).replace_all(text, replacement) == expected


@pytest.mark.parametrize("replacement", ["$", "$x", "$2", "${other}", "${n", "a\\"])
def test_a_bad_replacement_is_refused_before_anything_matches(replacement):
    with pytest.raises(PatternError, match="Bad replacement"):
        Pattern("(?<n>a)").replacement(replacement)


@pytest.mark.parametrize(("source", "text", "limit", "expected"), SPLITS)
def test_splits_as_java_does(source, text, limit, expected):
    assert Pattern(source).split(text, limit) == expected


@pytest.mark.parametrize(
    "use",
    [Pattern.fullmatch, Pattern.search, Pattern.split, lambda pattern, text: pattern.replace_all(text, "")],
)
def test_a_runaway_match_is_stopped_and_named(use):
    with pytest.raises(PatternTimeoutError, match=r'"\(a\|a\)\+\\1\$"'):
        use(Pattern(r"(a|a)+\1$", time_limit=0.02), "a" * 60 + "b")


@pytest.mark.parametrize("count", [255, 256, 257, 1000])
@pytest.mark.parametrize("source", ["a", r"\Ga", "(?<=^|a)a"])
def test_many_matches_are_each_found_once(source, count):
    assert [found.start() for found in Pattern(source).finditer("a" * count)] == list(range(count))


@given(syntax.map("".join), short_text)
def test_any_pattern_is_refused_or_matches_in_order(source, text):
    try:
        pattern = Pattern(source)
    except PatternError:
        return
    ends = [end for found in pattern.finditer(text) for end in found.span()]
    assert ends == sorted(ends)
    assert pattern.replace_all(text, "$0") == text


@given(st.text() | syntax.map("".join))
def test_quoted_text_stands_for_itself(text):
    assert Pattern(quote(text)).fullmatch(text)
    assert Pattern("a").replace_first("aa", quote_replacement(text)) == text + "a"


@given(short_text)
def test_split_loses_only_separators(text):
    assert " ".join(Pattern(" ").split(text, -1)) == text
