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
