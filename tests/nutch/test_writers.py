import csv
from urllib.parse import urlsplit

import pytest

from norconex_py.model.metadata import Metadata
from tests.support.nutch import NutchJob
from tests.support.site import links
from tests.support.targets import on, target  # noqa: F401

SOLR, ELASTIC, OPENSEARCH = "solr.SolrIndexWriter", "elastic.ElasticIndexWriter", "opensearch1x.OpenSearch1xIndexWriter"
MAPPING = """<copy><field source="title" dest="title,search"/><field source="content" dest="search"/></copy>
    <rename><field source="url" dest="link"/></rename><remove><field source="segment"/></remove>"""


def writers(kind, parameters, mapping=""):
    params = "".join(f'<param name="{name}" value="{value}"/>' for name, value in parameters.items())
    writer = f"""<writer id="w" class="org.apache.nutch.indexwriter.{kind}">
        <parameters>{params}</parameters><mapping>{mapping}</mapping></writer>"""
    return {"index-writers.xml": f'<writers xmlns="http://lucene.apache.org/nutch">{writer}</writers>'}


def committers(folder, plugins, files=None, properties=None):
    return NutchJob(folder, "", properties, plugins=plugins, files=files).native.committers


def test_csv(tmp_path, serve):
    site = serve({"/": "<title>Home</title>" + links("/a"), "/a": '<title>A; "B"</title>'})
    out = tmp_path / "csv"
    files = writers(
        "csv.CSVIndexWriter", {"fields": "id,search,link,content", "separator": ";", "outpath": out}, MAPPING
    )
    job = NutchJob(tmp_path, site, plugins="indexer-csv", files=files)
    job.crawl()
    del site.pages["/a"]
    job.age(40 * 86_400)
    job.crawl()
    deleted, added = (
        list(csv.reader(file.read_text("utf-8").splitlines(True), delimiter=";")) for file in sorted(out.iterdir())
    )
    assert added == [
        ["id", "search", "link", "content"],
        [site.url(), "Home|Home\nlink", site.url(), "Home\nlink"],
        [site.url("/a"), 'A; "B"|A; "B"', site.url("/a"), 'A; "B"'],
    ]
    assert deleted[1][0] == site.url("/a")


@on("opensearch", "solr")
def test_a_real_index(tmp_path, serve, target):  # noqa: F811
    site = serve({"/": "<title>Home</title>" + links("/a"), "/a": "A"})
    address = urlsplit(target.server.url)
    if "Solr" in type(target).__name__:
        files = writers(SOLR, {"url": f"{target.server.url}/{target.name}"}, MAPPING)
    else:
        place = {"host": address.hostname, "port": address.port, "index": target.name}
        files = writers(OPENSEARCH, place, MAPPING)
    job = NutchJob(tmp_path, site, plugins="indexer-.*", files=files)
    job.crawl()
    del site.pages["/a"]
    job.age(40 * 86_400)
    job.crawl()
    [(key, document)] = target.documents().items()
    assert (key, document["search"]) == (site.url(), ["Home", "Home\nlink"])
    assert {"content", "link", "tstamp", "digest"} <= set(document)
    assert not {"url", "segment"} & set(document)


def test_only_writers_whose_plugin_is_on_count(tmp_path):
    [only] = committers(tmp_path, "indexer-elastic", writers(SOLR, {"url": "http://s/solr/a"}))
    assert type(only).__name__ == "JSONLinesCommitter"


def test_solr_gets_each_document_at_every_url_unless_it_is_a_cloud(tmp_path):
    urls = {"url": "http://a/solr/x,http://b/solr/x", "auth": "true", "username": "u", "password": "pw-solr"}
    found = committers(tmp_path, "indexer-solr", writers(SOLR, urls))
    assert [(one.solr_url, one.credentials.reveal_password()) for one in found] == [
        ("http://a/solr/x", "pw-solr"),
        ("http://b/solr/x", "pw-solr"),
    ]
    cloud = {"type": "cloud", "url": "http://a/solr,http://b/solr", "collection": "c", "auth": "true"}
    token = {"auth.header.name": "Bearer", "auth.header.value": "t0ken"}
    [one] = committers(tmp_path, "indexer-solr", writers(SOLR, cloud | token))
    assert (one.location(tmp_path), one.headers[0].value) == ("http://a/solr/c, http://b/solr/c", "Bearer t0ken")


@pytest.mark.parametrize(
    ("mapping", "content_field"),
    [
        ('<rename><field source="content" dest="text"/></rename>', "text"),
        ('<remove><field source="content"/></remove>', None),
    ],
)
def test_elasticsearch(tmp_path, mapping, content_field):
    place = {"host": "a,b", "port": 9201, "scheme": "https", "index": "i", "password": "pw-es", "max.bulk.docs": 7}
    [one] = committers(tmp_path, "indexer-elastic", writers(ELASTIC, place, mapping))
    assert (one.nodes, one.index_name, one.queue.batch_size) == (["https://a:9201", "https://b:9201"], "i", 7)
    assert (one.credentials.username, one.target_content_field) == ("elastic", content_field)


def test_the_older_properties(tmp_path):
    old = {
        "solr.server.url": "http://s/solr/x",
        "solr.commit.index": "false",
        "elastic.host": "e",
        "elastic.port": 9300,
    }
    fields = (
        '<field source="title" dest="name"/><field source="content" dest="text"/><copyField source="url" dest="u"/>'
    )
    files = {"solrindex-mapping.xml": f"<mapping><fields>{fields}</fields><uniqueKey>id</uniqueKey></mapping>"}
    solr, elastic = committers(tmp_path, "indexer-(solr|elastic)", files, old)
    assert (solr.solr_url, solr.solr_commit_disabled, solr.target_content_field) == ("http://s/solr/x", True, "text")
    assert solr.mapped(Metadata({"title": ["T"], "url": ["U"]})).to_dict() == {"name": ["T"], "url": ["U"], "u": ["U"]}
    assert (elastic.nodes, elastic.index_name) == (["http://e:9200"], "nutch")
