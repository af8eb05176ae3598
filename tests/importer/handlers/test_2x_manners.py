"""The options by which a 2.x handler keeps its meaning in the native form."""

import pytest

from tests.support.handlers import document, handled, handler


@pytest.mark.parametrize(
    ("name", "inside"),
    [("TextFilter", '<valueMatcher method="regex">.*</valueMatcher>'), ("ScriptFilter", "<script>true</script>")],
)
@pytest.mark.parametrize(("skip", "text", "matches"), [(False, "", True), (True, "", False), (True, "x", True)])
def test_skip_empty(name, inside, skip, text, matches):
    assert handler(name, f'skipEmpty="{skip}"', inside).matches(document(text)) is matches


@pytest.mark.parametrize(("legacy", "text"), [(False, "a b"), (True, "ab")])
def test_legacy_dom(legacy, text):
    tagger = handler("DOMTagger", f'legacyDom="{legacy}"', '<dom selector="main" toField="text"/>')
    assert handled(tagger, document("<main><div>a</div>b</main>")).metadata.first("text") == text
