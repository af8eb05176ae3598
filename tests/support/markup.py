"""Random pages for property tests."""

from hypothesis import strategies as st

_TAGS = ["div", "p", "b", "span", "ul", "li", "pre", "textarea", "title", "td", "table", "svg", "template", "x-y"]
_ATTRIBUTES = ["", " class=a", ' class="B  a"', " id=x", " id=X", ' title=" A>b "', " title=ab", " lang"]
_LEAVES = [
    *("a", "B c", " ", "\n\t", "&nbsp;", "&amp;lt;", "&lt;p>", "\u200b", "<br>", "<hr>", "<img>", "<!-- <p> -->"),
    *("<script>a<p>b</script>", "<style></style>", "<iframe></iframe>", "<iframe><b></iframe>", "<i/>", "</p>"),
]


def _element(tag, attributes, children):
    return f"<{tag}{attributes}>{''.join(children)}</{tag}>"


def _elements(inner):
    return st.builds(_element, st.sampled_from(_TAGS), st.sampled_from(_ATTRIBUTES), st.lists(inner, max_size=4))


pages = st.lists(st.recursive(st.sampled_from(_LEAVES), _elements, max_leaves=12), min_size=1, max_size=6).map("".join)
