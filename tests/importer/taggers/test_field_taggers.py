import uuid

import pytest

from tests.support.tagging import said, tag

A = "<fieldMatcher>a</fieldMatcher>"
A_AND_B = '<fieldMatcher method="csv">a,b</fieldMatcher>'


def test_keep_only_and_delete_take_several_matchers():
    matchers = A + '<fieldMatcher method="wildcard">x*</fieldMatcher>'
    fields = {"a": "1", "A": "2", "xy": "3"}
    assert tag(f"<KeepOnly>{matchers}</KeepOnly>", **fields) == {"a": "1", "xy": "3"}
    assert tag(f"<Delete>{matchers}</Delete>", **fields) == {"A": "2"}
    assert tag("<KeepOnly/>", **fields) == fields


@pytest.mark.parametrize(
    ("on_set", "expected"),
    [("append", ["old", "1", "2"]), ("prepend", ["1", "2", "old"]), ("REPLACE", ["1", "2"]), ("optional", "old")],
)
@pytest.mark.parametrize(
    "xml",
    [
        '<Constant {}><constant name="to">1</constant><constant name="to">2</constant></Constant>',
        f'<Copy><copy toField="to" {{}}>{A}</copy></Copy>',
        f'<Rename><rename toField="to" {{}}>{A}</rename></Rename>',
        f'<Replace><replace toField="to" {{}}>{A}<valueMatcher>z</valueMatcher></replace></Replace>',
        f'<Truncate toField="to" maxLength="5" {{}}>{A}</Truncate>',
        f'<Split><split toField="to" {{}}>{A}<separator>,</separator></split></Split>',
        '<Hierarchy><hierarchy fromField="a" toField="to" fromSeparator="/" {}/></Hierarchy>',
        '<DateFormat fromField="a" toField="to" {}/>',
        r'<Regex><pattern toField="to" {}>\d</pattern></Regex>',
        '<DOM><dom selector="b" toField="to" {}/></DOM>',
    ],
)
def test_on_set(xml, on_set, expected):
    assert tag(xml.format(f'onSet="{on_set}"'), "<b>1</b><b>2</b>", a=["1", "2"], to="old")["to"] == expected


def test_a_constant_may_be_empty_but_not_absent():
    assert tag('<Constant><constant name="a"></constant><constant name="b"/></Constant>') == {"a": ""}


def test_2x_constants_skip_empty_values_and_respell_what_they_replace():
    xml = '<Constant onConflict="replace"><constant name="a"></constant><constant name="B">new</constant></Constant>'
    assert tag(xml, generation=2, b="old") == {"B": "new"}


def test_uuid():
    first, second = tag("<UUID/>")["document.uuid"], tag('<UUID toField="a" onSet="replace"/>', a="old")["a"]
    assert uuid.UUID(first).version == uuid.UUID(second).version == 4
    assert first != second


def test_document_length_counts_bytes():
    assert tag('<DocumentLength toField="a" onSet="prepend"/>', "é€", a="old") == {"a": ["5", "old"]}


def test_copying_nothing():
    assert tag(f'<Copy><copy toField="to">{A}</copy></Copy>') == {}
    assert tag(f'<Copy><copy toField="to" onSet="replace">{A}</copy></Copy>', to="old") == {}
    assert tag(f'<Copy><copy toField="to" onSet="replace" onlyIfFound="true">{A}</copy></Copy>', to="x") == {"to": "x"}


def test_a_copy_is_a_list_of_its_own():
    xml = f'<Copy><copy toField="b" onSet="replace">{A}</copy><copy toField="b">{A}</copy></Copy>'
    assert tag(xml, a="1") == {"a": "1", "b": ["1", "1"]}


def test_rename_by_groups_keeps_a_field_whose_old_name_is_anothers_new_one():
    xml = (
        '<Rename><rename toField="x$0" onSet="replace"><fieldMatcher method="regex">.*</fieldMatcher></rename></Rename>'
    )
    assert tag(xml, a="1", xa="2") == {"xa": "1", "xxa": "2"}


def test_rename_can_cut_a_part_out_of_names():
    xml = '<Rename><rename toField=""><fieldMatcher partial="true">og_</fieldMatcher></rename></Rename>'
    assert tag(xml, og_type="1", b="2") == {"type": "1", "b": "2"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"a": ["1", "2"], "b": "3", "to": ["1", "2", "3"]}),
        ('deleteFromFields="true" singleValue="true"', {"to": "123"}),
        ('deleteFromFields="true" singleValue="true" singleValueSeparator=", "', {"to": "1, 2, 3"}),
    ],
)
def test_merge(options, expected):
    xml = f'<Merge><merge toField="to" {options}>{A_AND_B}</merge></Merge>'
    assert tag(xml, a=["1", "2"], b="3", to="old") == expected


@pytest.mark.parametrize(
    ("action", "expected", "warns"),
    [
        ("keepFirst", "1", False),
        ("KEEPLAST", "2", False),
        ("mergeWith: :", "1 :2", False),
        ("mergeWith", "12", False),
        ("join", "1,2", True),
        ("", ["1", "2"], True),
    ],
)
def test_force_single_value(action, expected, warns):
    xml = f'<ForceSingleValue action="{action}">{A}</ForceSingleValue>'
    assert tag(xml, a=["1", "2"], b=["1", "2"]) == {"a": expected, "b": ["1", "2"]}
    assert ("keepFirst" in said(xml)) is warns


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("upper", '"ÉTÉ" O\'NEIL STRASSE. COSTS $5! (NO) A.B'),
        ("lower", '"été" o\'neil straße. costs $5! (no) a.b'),
        ("swap", '"ÉTé" O\'neil STRAßE. COSTS $5! (NO) A.B'),
        ("words", '"étÉ" O\'NEIL Straße. Costs $5! (no) A.b'),
        ("wordsFully", '"été" O\'neil Straße. Costs $5! (no) A.b'),
        ("string", '"ÉtÉ" o\'NEIL straße. costs $5! (no) a.b'),
        ("stringFully", '"Été" o\'neil straße. costs $5! (no) a.b'),
        ("sentences", '"ÉtÉ" o\'NEIL straße. Costs $5! (No) a.b'),
        ("sentencesFully", '"Été" o\'neil straße. Costs $5! (No) a.b'),
    ],
)
def test_character_case(kind, expected):
    value = '"étÉ" o\'NEIL straße. costs $5! (no) a.b'
    assert tag(f'<CharacterCase type="{kind}">{A}</CharacterCase>', a=[value, ""]) == {"a": [expected, ""]}


@pytest.mark.parametrize(("part", "expected"), [("value", {"a": "X"}), ("field", {"A": "x"}), ("both", {"A": "X"})])
def test_character_case_of_names(part, expected):
    assert tag(f'<CharacterCase type="upper" applyTo="{part}"/>', a="x") == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["pie", "fig", "pear"]),
        ('discardUnchanged="true"', "pie"),
        ('discardUnmatched="true"', ["pie", "fig"]),
    ],
)
def test_replace(options, expected):
    rule = '<valueMatcher method="regex">(pie|fig).*</valueMatcher><toValue>$1</toValue>'
    xml = f"<Replace><replace {options}>{A}{rule}</replace></Replace>"
    assert tag(xml, a=["pies", "fig", "pear"], b="pies") == {"a": expected, "b": "pies"}


def test_replace_without_a_value_deletes_the_match():
    xml = f'<Replace><replace>{A_AND_B}<valueMatcher partial="true">-</valueMatcher></replace></Replace>'
    assert tag(xml, a="1-2-3", b="-") == {"a": "12-3", "b": ""}


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ('maxLength="3"', "abc", "abc"),
        ('maxLength="3"', "abcd", "abc"),
        ('maxLength="3" suffix="~"', "abcd", "ab~"),
        ('maxLength="3"', "😀😀", "😀"),
        ('maxLength="11" appendHash="true"', "xhello world", "x1794106052"),
        ('maxLength="11" appendHash="true" suffix="!"', "polygenelubricants", "!2147483648"),
    ],
)
def test_truncate(options, value, expected):
    assert tag(f"<Truncate {options}>{A}</Truncate>", a=value) == {"a": expected}


def test_truncate_warns_when_the_hash_cannot_fit():
    assert "Raise it to 10" in said(f'<Truncate maxLength="4" appendHash="true">{A}</Truncate>')


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "é€Ω"),
        ('targetCharset="ISO-8859-1"', "é??"),
        ('sourceCharset="windows-1252"', "é€?"),
        ('sourceCharset="US-ASCII" targetCharset="us-ascii"', "é€Ω"),
    ],
)
def test_charset(options, expected):
    assert tag(f"<Charset {options}>{A}</Charset>", a="é€Ω", b="Ω") == {"a": expected, "b": "Ω"}


@pytest.mark.parametrize(
    ("separator", "value", "expected"),
    [
        ("<separator>.</separator>", ".a. b..a", ["a", " b", "a"]),
        ("<separator>.</separator>", "a.", ["a", ""]),
        ('<separator regex="true">[,;]</separator>', "a, ;b,", ["a", "b"]),
        ("<separator> </separator>", " a\tb\xa0c ", ["a", "b\xa0c"]),
    ],
)
def test_split_in_place(separator, value, expected):
    assert tag(f"<Split><split>{A}{separator}</split></Split>", a=value) == {"a": expected}


def test_each_split_reads_the_whole_content():
    xml = """<Split sourceCharset="ISO-8859-1">
      <split toField="a"><separator>;</separator></split>
      <split toField="b" skipDuplicates="true"><separator regex="true">;+</separator></split>
    </Split>"""
    assert tag(xml, b";\xe9;;x;x;") == {"a": ["é", "", "x", "x"], "b": ["é", "x"]}


@pytest.mark.parametrize(
    ("options", "path", "expected"),
    [
        ('fromSeparator="/"', "/a//b/", ["/a", "/a/b"]),
        ('fromSeparator="." toSeparator="|"', "a.b", ["a", "a|b"]),
        ('fromSeparator="/" keepEmptySegments="true"', "//a//b//", ["/", "//a", "//a/", "//a//b", "//a//b/"]),
        ('fromSeparator="[-+]" regex="true"', "a-+b-c", ["a", "a+b", "a+b-c"]),
        ('fromSeparator=" "', "a b", ["a", "a b"]),
    ],
)
def test_hierarchy(options, path, expected):
    assert tag(f'<Hierarchy><hierarchy fromField="a" {options}/></Hierarchy>', a=path) == {"a": expected}


def test_a_hierarchy_has_at_most_200_levels():
    assert len(tag('<Hierarchy><hierarchy fromField="a" fromSeparator="/"/></Hierarchy>', a="x/" * 10**5)["a"]) == 200


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ('toFormat="yyyy/MM/dd"', ["2021/03/09", "2020/08/01"]),
        ('toFormat="MMMM" toLocale="de" keepBadDates="true"', ["März", "August", "soon"]),
    ],
)
def test_date_format(options, expected):
    formats = "<fromFormat>yyyy-MM-dd</fromFormat><fromFormat>d MMMM, yyyy</fromFormat>"
    xml = f'<DateFormat fromField="a" fromLocale="fr" {options}>{formats}</DateFormat>'
    assert tag(xml, a=["2021-03-09", "1 août, 2020", "soon"]) == {"a": expected}


def test_a_field_with_only_bad_dates_is_dropped():
    assert tag('<DateFormat fromField="a" toFormat="yyyy"/>', a="soon") == {}


def test_current_date(monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 1_615_277_109_087_000_000)
    assert tag("<CurrentDate/>") == {"document.importedDate": "1615277109087"}
    assert tag('<CurrentDate toField="a" format="MMMM yyyy" locale="fr" onSet="replace"/>', a="x") == {"a": "mars 2021"}
