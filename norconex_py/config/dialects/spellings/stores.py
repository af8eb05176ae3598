"""2.x's crawl store factories. None could reach PostgreSQL, so each stands for the embedded store."""

from norconex_py.config.dialects.rules import Edit, rewrites
from norconex_py.model.declare import CORE, HTTP
from norconex_py.model.tree import Node

_ENGINES = CORE + "store.impl."
_MONGO = (
    "host port dbname username password passwordKey passwordKeySource mechanism cachedCollectionName "
    "referencesCollectionName sslEnabled sslInvalidHostNameAllowed"
)


@rewrites(
    CORE + "data.store.impl.mvstore.MVStoreCrawlDataStoreFactory",
    becomes=_ENGINES + "mvstore.MVStoreDataStoreEngine",
)
@rewrites(
    CORE + "data.store.impl.jdbc.BasicJDBCCrawlDataStoreFactory",
    HTTP + "data.store.impl.jdbc.JDBCCrawlDataStoreFactory",
    becomes=_ENGINES + "jdbc.JdbcDataStoreEngine",
)
def embedded_store(node: Node, edit: Edit) -> None:
    """Only the name changed."""


@rewrites(
    HTTP + "data.store.impl.mongo.MongoCrawlDataStoreFactory",
    accepts=_MONGO,
    becomes=_ENGINES + "mongodb.MongoDataStoreEngine",
)
def mongo_store(node: Node, edit: Edit) -> None:
    for tag in _MONGO.split():
        edit.drop_children(node, tag, "MongoDB is not used.")
