"""SolrCommitter against real servers."""

import pytest

from norconex_py.model.commits import TargetError
from tests.support.targets import SOLRS, deliver, on, page

everywhere = on(*SOLRS)
standalone = on("solr", "solr9")


def params(**values):
    inside = "".join(f'<param name="{name.replace("_", ".")}">{value}</param>' for name, value in values.items())
    return f"<solrUpdateURLParams>{inside}</solrUpdateURLParams>"


@everywhere
def test_a_mapped_id_is_deleted_too(target, tmp_path):
    xml = target.xml("<sourceIdField>sku</sourceIdField><targetContentField>body</targetContentField>")
    deliver(tmp_path, xml, page("/a", '<b>"', sku="x:7 *", tags=["a", "b"], none=[], id="other"), page("/b"))
    assert target.documents() == {
        "x:7 *": {"id": "x:7 *", "body": '<b>"', "tags": ["a", "b"]},
        "/b": {"id": "/b", "body": "Text."},
    }
    deliver(tmp_path, xml, delete=["/a"])
    assert list(target.documents()) == ["/b"]


@everywhere
def test_bad_documents_fail_alone_with_their_reasons(target, tmp_path):
    good = [page(f"/{number}") for number in range(6)]
    pages = *good[:2], page("/two", name_s=["a", "b"]), *good[2:5], page("/immense", name_s="x" * 40_000), good[5]
    _, refusals = deliver(tmp_path, target.xml(), *pages)
    assert sorted(target.documents()) == [each.reference for each in good]
    assert sorted(refusals) == ["/immense", "/two"] and "multiple values" in refusals["/two"]


@standalone
@pytest.mark.parametrize("more", [{}, {"maxErrors": -1}])
def test_a_tolerant_chain_hides_no_failure(target, tmp_path, more):
    xml = target.xml(params(update_chain="tolerant", **more))
    _, refusals = deliver(tmp_path, xml, page("/a"), page("/two", name_s=["a", "b"]), page("/z"))
    assert sorted(target.documents()) == ["/a", "/z"]
    assert "multiple values" in refusals["/two"]


@standalone
def test_commits_can_be_left_to_solr(target, tmp_path):
    disabled = "<solrCommitDisabled>true</solrCommitDisabled>"
    deliver(tmp_path, target.xml(disabled), page("/a"))
    assert target.documents() == {}
    deliver(tmp_path, target.xml(disabled + params(softCommit="true")), page("/b"))
    assert sorted(target.documents()) == ["/a", "/b"]


@everywhere
def test_a_missing_core_is_found_before_the_crawl(target, tmp_path):
    with pytest.raises(TargetError, match="no such core or collection"):
        deliver(tmp_path, target.xml().replace(target.name, "absent"))
