"""Where the id and the content go, seen at the target."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.crawling import Job
from tests.support.targets import deliver, page

PAGE = '<meta name="sku" content="B12"><meta name="blurb" content="Short">{}<p>Long</p>'
SOURCES = "<sourceIdField>sku</sourceIdField><sourceContentField>blurb</sourceContentField>"
OWN = '<meta name="id" content="own-id"><meta name="content" content="Own">'


@pytest.mark.parametrize(
    ("options", "more", "row"),
    [
        ("", "", ("B12", "Short", None, None)),
        ("<keepSourceIdField>true</keepSourceIdField>", "", ("B12", "Short", "B12", None)),
        ("<keepSourceContentField>true</keepSourceContentField>", "", ("B12", "Short", None, "Short")),
        ("", OWN, ("own-id", "Own", None, None)),
        ("<overwriteTargetFields>true</overwriteTargetFields>", OWN, ("B12", "Short", None, None)),
    ],
)
def test_source_and_target_fields(serve, tmp_path, options, more, row):
    file = tmp_path / "index.db"
    with closing(sqlite3.connect(file)) as db:
        db.execute("CREATE TABLE docs (id TEXT PRIMARY KEY, content TEXT, sku TEXT, blurb TEXT)")
        committer = f"""<committer class="SQLCommitter"><connectionUrl>jdbc:sqlite:{file}</connectionUrl>
            <tableName>docs</tableName><primaryKey>id</primaryKey>{SOURCES}{options}
            <createFieldSQL>ALTER TABLE docs ADD {{fieldName}} TEXT</createFieldSQL></committer>"""
        Job(tmp_path, serve({"/": PAGE.format(more)}), committers=committer).run()
        assert db.execute("SELECT id, content, sku, blurb FROM docs").fetchall() == [row]


def test_solrs_id_field(serve, tmp_path):
    solr = serve()
    solr.fallback = '{"responseHeader": {"status": 0}}'
    xml = f"""<committer class="SolrCommitter"><solrURL>{solr.origin}</solrURL>
        <targetIdField>key</targetIdField></committer>"""
    deliver(tmp_path, xml, page("/doc"))
    [body] = [hit.body for hit in solr.hits if b"/doc" in hit.body]
    assert (b'"key"' in body, b'"id"' in body) == (True, False)
