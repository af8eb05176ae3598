from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from norconex_py.java.velocity import Dialect, TemplateError, render
from tests.java.velocity_cases import ALIKE, DIFFERING, ERROR, VARIABLES


class Fragments(dict):
    def fragment(self, name, place):
        return Path(name), self[name], {}

    def fixed(self, name):
        return None

    printed = fixed


def run(text, dialect=Dialect.V2, variables=VARIABLES, **fragments):
    return render(text, Path("main"), dialect, variables, Fragments(fragments))


def outcome(text, dialect):
    try:
        return run(text, dialect).text
    except TemplateError:
        return ERROR


@pytest.mark.parametrize(("template", "expected"), ALIKE)
def test_both_dialects_alike(template, expected):
    assert [outcome(template, dialect) for dialect in (Dialect.V1, Dialect.V2)] == [expected, expected]


@pytest.mark.parametrize(("template", "in_1", "in_2"), DIFFERING)
def test_dialects_differ(template, in_1, in_2):
    assert [outcome(template, dialect) for dialect in (Dialect.V1, Dialect.V2)] == [in_1, in_2]


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("text", [r".*\.(gif|jpg)$", "a#", r"[^\$#]+"])
def test_patterns_that_trip_velocity_stay_whole(text, dialect):
    assert run(text, dialect).text == text


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    "reference", ["$a.__class__", "$a.upper()", "$a.getClass()", "$a.class.name", "$a.__len__()", "$a.encode()"]
)
def test_python_objects_are_out_of_reach(reference, dialect):
    assert run(reference, dialect).text == reference


@pytest.mark.parametrize(
    "template",
    [
        "#macro(m)#m()#end#m()",
        '#parse("again")',
        "#foreach($i in [1..2000000000])#end",
        '#set($s = "ab")#foreach($i in [1..64])#set($s = "$s$s")#end',
        "#set($k = 9)#foreach($i in [1..64])#set($k = $k * $k)#end",
        "$a.repeat(2000000000)",
        "#set($l = [])#set($x = $l.add($l))$l",
        "#set($b = " + "(" * 5000 + "1" + ")" * 5000 + ")",
        "#if(true)" * 5000,
    ],
    ids=lambda template: template[:30],
)
def test_a_runaway_template_is_refused(template):
    with pytest.raises(TemplateError):
        run(template, again='#parse("again")')


def test_parse_renders_and_include_pastes():
    assert run('#parse("f")|#include("f")|$b', f="#set($b = 2)$a").text == "A|#set($b = 2)$a|2"


def test_output_remembers_where_it_was_typed():
    rendering = run('one\n#parse("part")\n#foreach($i in [1..2])\nloop$i\n#end\nlast', part="\n\ninner\n")
    places = {word: rendering.place_at(rendering.text.index(word)) for word in ("one", "inner", "loop2", "last")}
    assert {word: (str(place.file), place.line) for word, place in places.items()} == {
        "one": ("main", 1),
        "inner": ("part", 3),
        "loop2": ("main", 4),
        "last": ("main", 6),
    }


def test_a_pattern_that_runs_out_of_time_is_an_error_at_its_line():
    with pytest.raises(TemplateError, match=r"main:2: matches.* did not finish"):
        run("\n$v.matches('(a|aa)+')", variables={"v": "a" * 80 + "!"})


def test_an_error_names_the_fragment_and_line():
    with pytest.raises(TemplateError, match="never closed") as caught:
        run('\n#parse("part")', part="\n\n#if($a)")
    assert (str(caught.value.place.file), caught.value.place.line) == ("part", 3)


@given(st.text(st.characters(exclude_characters="$#")), st.sampled_from(Dialect))
def test_text_without_marks_is_untouched(text, dialect):
    assert run(text, dialect).text == text


@given(st.text(), st.sampled_from(Dialect))
def test_a_value_is_never_read_as_a_template(value, dialect):
    assert run("${v}", dialect, {"v": value}).text == value


@given(st.integers(-(10**9), 10**9), st.integers(-999, 999).filter(bool))
def test_division_rounds_toward_zero(a, b):
    quotient, rest = map(int, run(f"#set($q = {a} / {b})#set($r = {a} % {b})$q $r").text.split())
    assert quotient * b + rest == a
    assert abs(quotient) == abs(a) // abs(b)


PIECES = (
    "$a $x ${ } $! \\ # ## #* *# #[[ ]]# #set( #if( #else #end #foreach( #macro( m #m( in = ( ) [ ] .. . , | : + * "
)
PIECES += "/ - ! == && 0 1 1.5 \" ' { split( get( #define( #evaluate( #break #stop"


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=25), st.sampled_from(Dialect))
def test_any_template_renders_or_is_a_template_error(pieces, dialect):
    with suppress(TemplateError):
        assert run("".join(pieces), dialect).place_at(0).line >= 1
