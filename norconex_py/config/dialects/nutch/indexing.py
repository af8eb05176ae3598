"""The parsers, the signature and the indexing filters."""

from norconex_py.config.dialects.nutch.building import put
from norconex_py.config.dialects.nutch.folder import Folder
from norconex_py.config.dialects.rules import Fate
from norconex_py.model.declare import CORE, NUTCH, OURS
from norconex_py.model.tree import Node

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_INDEXER = "NutchIndexer"


def add_importer(conf: Folder, crawler: Node, plugins: list[str], *, content_as_field: bool) -> None:
    _add_document_filters(conf, crawler, plugins)
    importer = put(crawler, "importer", None, conf.at("plugin.includes"))
    put(put(importer, "preParseHandlers"), "handler", class_=NUTCH + "crawl.MD5Signature")
    _add_parsers(conf, importer, plugins)
    after = put(importer, "postParseHandlers")
    _add_text_signature(conf, after)
    indexer = put(after, "handler", class_=OURS + _INDEXER, contentField="content" if content_as_field else None)
    for plugin, add in (("basic", _add_basic), ("anchor", _add_anchor), ("more", _add_more), ("static", _add_static)):
        if f"index-{plugin}" in plugins:
            add(conf, indexer)
    _add_metadata(conf, indexer, plugins)
    put(crawler, "metadataChecksummer")
    checksummer = put(crawler, "documentChecksummer", class_=CORE + "checksum.impl.MD5DocumentChecksummer")
    put(checksummer, "fieldMatcher", "digest")
    put(crawler, "documentDeduplicate", True)


def _add_document_filters(conf: Folder, crawler: Node, plugins: list[str]) -> None:
    filters = put(crawler, "documentFilters", "")
    if (
        conf.flag("parser.skip.truncated", "TruncatedContentFilter")
        and conf.size("http.content.limit", "<truncateAt>") > 0
    ):
        source = conf.at("http.content.limit", "parser.skip.truncated")
        put(filters, "filter", None, source, class_=OURS + "TruncatedContentFilter")
    if "parse-tika" not in plugins:
        only = put(filters, "filter", None, conf.at("plugin.includes"), class_=CORE + "filter.impl.MetadataFilter")
        put(only, "fieldMatcher", "document.contentType")
        put(only, "valueMatcher", ",".join(_HTML_TYPES), method="csv")


def _add_parsers(conf: Folder, importer: Node, plugins: list[str]) -> None:
    factory = put(importer, "documentParserFactory")
    if not conf.flag("tika.parse.embedded", "<embedded>"):
        put(put(factory, "embedded", None, conf.at("tika.parse.embedded")), "noExtractContainerContentTypes", ".*")
    if conf.is_changed("tika.extractor"):
        conf.needs_a_person(
            "tika.extractor", "the whole text is kept. For the main text only, migrate: see MainTextTransformer."
        )
    parsers = put(factory, "parsers")
    for media_type in _HTML_TYPES:
        parser = put(parsers, "parser", class_=OURS + "NutchHtmlParser", contentType=media_type)
        lists = {"lineSeparators": "parser.html.line.separators"}
        lists |= {"metaTags": "metatags.names"} if "parse-metatags" in plugins else {}
        lists |= {"headings": "headings"} if "headings" in plugins else {}
        for tag, name in lists.items():
            words = conf.words(name, f"NutchHtmlParser's <{tag}>")
            if tag != "lineSeparators" or conf.is_changed(name):
                put(parser, tag, ",".join(words), conf.at(name))
        if "headings" in plugins and conf.flag("headings.multivalued", "NutchHtmlParser's <allHeadings>"):
            put(parser, "allHeadings", True, conf.at("headings.multivalued"))


def _add_text_signature(conf: Folder, handlers: Node) -> None:
    kind, source = conf.text("db.signature.class", "a handler").rpartition(".")[2], conf.at("db.signature.class")
    if kind == "TextMD5Signature":
        put(handlers, "handler", None, source, class_=NUTCH + "crawl.MD5Signature")
    elif kind == "TextProfileSignature":
        shortest = conf.number("db.signature.text_profile.min_token_len", kind)
        rate = conf.text("db.signature.text_profile.quant_rate", kind)
        put(handlers, "handler", None, source, class_=f"{NUTCH}crawl.{kind}", minTokenLength=shortest, quantRate=rate)
    elif kind != "MD5Signature":
        conf.needs_a_person("db.signature.class", f"{kind} is not supported, so MD5Signature is used.")


def _add_basic(conf: Folder, indexer: Node) -> None:
    becomes = f"{_INDEXER}'s <basic>"
    put(
        indexer,
        "basic",
        None,
        conf.at("indexer.max.title.length", "indexer.max.content.length", "indexer.add.domain"),
        maxTitleLength=conf.number("indexer.max.title.length", becomes),
        maxContentLength=conf.number("indexer.max.content.length", becomes),
        addDomain=conf.flag("indexer.add.domain", becomes),
        cachePolicy=conf.text("parser.caching.forbidden.policy", becomes),
    )


def _add_anchor(conf: Folder, indexer: Node) -> None:
    becomes = f"{_INDEXER}'s <anchor>"
    put(
        indexer,
        "anchor",
        None,
        conf.at("linkdb.ignore.internal.links", "linkdb.ignore.external.links", "linkdb.max.anchor.length"),
        ignoreInternal=conf.flag("linkdb.ignore.internal.links", becomes),
        ignoreExternal=conf.flag("linkdb.ignore.external.links", becomes),
        maxLength=conf.number("linkdb.max.anchor.length", becomes),
    )


def _add_more(conf: Folder, indexer: Node) -> None:
    becomes, prefix = f"{_INDEXER}'s <more>", "moreIndexingFilter."
    parts = conf.flag(prefix + "indexMimeTypeParts", becomes)
    more = put(indexer, "more", None, conf.at(prefix + "indexMimeTypeParts", prefix + "mapMimeTypes"), typeParts=parts)
    if not conf.flag(prefix + "mapMimeTypes", becomes):
        return
    if field := conf.text(prefix + "mapMimeTypes.field", becomes):
        more.attrs["mappedTypeField"] = field
    path = conf.beside("contenttype-mapping.txt")
    if path is None:
        conf.needs_a_person(prefix + "mapMimeTypes", "the folder has no contenttype-mapping.txt.")
    for line, source in conf.lines(path) if path else ():
        name, *types = map(str.strip, line.strip().split("\t"))
        if types:
            put(more, "mapping", ",".join(types), source, to=name)
        else:
            conf.skip_line(source, "Separate the types by tabs.")


def _add_static(conf: Folder, indexer: Node) -> None:
    becomes, source = f"{_INDEXER}'s <static>", conf.at("index.static")
    between, after_name, within = (conf.raw(f"index.static.{kind}sep", becomes) for kind in ("field", "key", "value"))
    fields = {}
    for entry in filter(str.strip, conf.text("index.static", becomes).split(between or ",")):
        match entry.split(after_name or ":"):
            case [name, values]:
                fields[name.strip()] = values.strip().split(within or " ")
            case _:
                detail = f'as in Nutch, it is skipped unless it has exactly one "{after_name}".'
                conf.note(source, f'"{entry.strip()}" in index.static', Fate.NEEDS_A_PERSON, detail)
    for name, listed in fields.items():
        for value in filter(None, listed):
            put(indexer, "static", value, source, name=name)


def _add_metadata(conf: Folder, indexer: Node, plugins: list[str]) -> None:
    becomes = f"{_INDEXER}'s <metadata>"
    lists: dict[str, list[str]] = {"seed": ["urlmeta.tags"] if "urlmeta" in plugins else []}
    if "index-metadata" in plugins:
        lists["seed"].append("index.db.md")
        lists |= {"parsed": ["index.parse.md"], "headers": ["index.content.md"]}
        lists |= {"multiValued": ["index.metadata.multivalued.fields"]}
    for tag, names in lists.items():
        if words := dict.fromkeys(word for name in names for word in conf.words(name, becomes)):
            put(indexer.ensure("metadata"), tag, ",".join(words), conf.at(*names))
    if "index-metadata" in plugins and (separator := conf.raw("index.metadata.separator", becomes)):
        put(indexer.ensure("metadata"), "separator", separator, conf.at("index.metadata.separator"))
