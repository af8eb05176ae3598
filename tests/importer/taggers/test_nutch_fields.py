import pytest

from tests.support.handlers import document, handled, handler


def indexed(inside, **fields):
    return handled(handler("NutchIndexer", inside=inside), document("Text", **fields)).metadata


@pytest.mark.parametrize(
    ("options", "referrer", "anchor"),
    [
        ("", "http://other/", ["Opening hours"]),
        ('maxLength="4"', "http://other/", ["Open"]),
        ('ignoreExternal="true"', "http://other/", []),
        ("", "http://h/", []),
        ('ignoreInternal="false"', "http://h/", ["Opening hours"]),
    ],
)
def test_anchor(options, referrer, anchor):
    link = {"collector.referrer-reference": referrer, "collector.referrer-link-text": "Opening hours"}
    assert list(indexed(f"<anchor {options}></anchor>", **link).get("anchor")) == anchor


@pytest.mark.parametrize(("policy", "cache"), [("all", "all"), ("none", None)])
def test_cache_policy(policy, cache):
    assert indexed(f'<basic cachePolicy="{policy}"/>', robots="noarchive").first("cache") == cache


@pytest.mark.parametrize(("parts", "types"), [("true", ["text/html", "text", "html"]), ("false", ["text/html"])])
def test_type_parts(parts, types):
    assert list(indexed(f'<more typeParts="{parts}"/>').get("type")) == types


@pytest.mark.parametrize(
    ("options", "other"),
    [('minTokenLength="4"', "beans " * 8 + "corn " * 2), ('quantRate="0.5"', "beans " * 9 + "peas " * 3)],
)
def test_what_a_text_profile_overlooks(options, other):
    def signatures(options):
        tagger = handler("TextProfileSignature", options)
        texts = "beans " * 8 + "rice " * 2, other
        return {handled(tagger, document(text)).metadata.first("collector.signature") for text in texts}

    assert (len(signatures("")), len(signatures(options))) == (2, 1)


def test_basic_limits_and_the_content_field():
    basic = '<basic maxTitleLength="4" maxContentLength="2" addDomain="true"/>'
    doc = document("Text", title="Opening hours")
    doc.reference = "http://www.example.co.uk/"
    fields = handled(handler("NutchIndexer", 'contentField="body"', basic), doc).metadata
    assert [fields.first(name) for name in ("title", "body", "domain")] == ["Open", "Te", "example.co.uk"]
    assert doc.text == "Te"
    assert {"body", "domain"}.isdisjoint(indexed("<basic></basic>"))


@pytest.mark.parametrize(
    ("options", "values"), [("", ["page", None]), ('mappedTypeField="kind"', ["text/html", "page"])]
)
def test_mapped_types(options, values):
    fields = indexed(f'<more {options}><mapping to="page">text/plain, text/html</mapping></more>')
    assert [fields.first("type"), fields.first("kind")] == values


def test_kept_and_static_fields():
    kept = "<parsed>tags, note</parsed><seed>shelf</seed><multiValued>tags</multiValued><separator>;</separator>"
    given = {"tags": "a; b", "note": "c; d", "other": "e", "collector.seed.shelf": "7"}
    fields = indexed(f'<metadata>{kept}</metadata><static name="team">night</static>', **given)
    expected = {"tags": ["a", "b"], "note": ["c; d"], "other": [], "shelf": ["7"], "team": ["night"]}
    assert {name: list(fields.get(name)) for name in expected} == expected
