"""Nutch's properties: the defaults of those that we read, and why the others change nothing."""

_SCHEDULE = "db.fetch.schedule."

DEFAULTS = {
    "http.agent.name": "",
    "http.agent.version": "norconex-py",
    "http.agent.description": "",
    "http.agent.url": "",
    "http.agent.email": "",
    "http.agent.host": "",
    "http.agent.rotate": "false",
    "http.agent.host.cookie.file": "cookies.txt",
    "http.robots.agents": "",
    "http.robot.rules.allowlist": "",
    "http.robots.403.allow": "true",
    "http.robots.503.defer.visits": "true",
    "http.robots.503.defer.visits.delay": "10000",
    "http.robots.503.defer.visits.retries": "3",
    "http.robots.redirect.max": "5",
    "http.timeout": "10000",
    "http.time.limit": "-1",
    "http.content.limit": "1048576",
    "http.redirect.max": "0",
    "http.tls.certificates.check": "false",
    "http.tls.supported.protocols": "",
    "http.proxy.host": "",
    "http.proxy.port": "8080",
    "http.proxy.type": "HTTP",
    "http.proxy.username": "",
    "http.proxy.password": "",
    "http.proxy.exception.list": "",
    "http.auth.file": "httpclient-auth.xml",
    "http.accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "http.accept.language": "en-us,en-gb,en;q=0.7,*;q=0.3",
    "http.accept.charset": "utf-8,iso-8859-1;q=0.7,*;q=0.7",
    "http.enable.if.modified.since.header": "true",
    "http.enable.cookie.header": "true",
    "http.filter.ipaddress.include": "",
    "http.filter.ipaddress.exclude": "",
    "fetcher.server.delay": "5.0",
    "fetcher.server.min.delay": "0.0",
    "fetcher.min.crawl.delay": "${fetcher.server.delay}",
    "fetcher.max.crawl.delay": "30",
    "fetcher.threads.fetch": "10",
    "fetcher.threads.per.queue": "1",
    "fetcher.queue.mode": "byHost",
    "fetcher.timelimit.mins": "-1",
    "fetcher.bandwidth.target": "-1",
    "fetcher.store.robotstxt": "false",
    "fetcher.store.warc": "false",
    "fetcher.follow.outlinks.depth": "-1",
    "generate.max.count": "-1",
    "db.fetch.interval.default": "2592000",
    "db.fetch.interval.max": "7776000",
    "db.fetch.retry.max": "3",
    _SCHEDULE + "class": "org.apache.nutch.crawl.DefaultFetchSchedule",
    _SCHEDULE + "adaptive.inc_rate": "0.4",
    _SCHEDULE + "adaptive.dec_rate": "0.2",
    _SCHEDULE + "adaptive.min_interval": "60.0",
    _SCHEDULE + "adaptive.max_interval": "31536000.0",
    _SCHEDULE + "adaptive.sync_delta": "true",
    _SCHEDULE + "adaptive.sync_delta_rate": "0.3",
    "db.update.additions.allowed": "true",
    "db.ignore.internal.links": "false",
    "db.ignore.external.links": "false",
    "db.ignore.external.links.mode": "byHost",
    "db.ignore.also.redirects": "true",
    "db.ignore.external.exemptions.file": "db-ignore-external-exemptions.txt",
    "db.max.outlinks.per.page": "100",
    "db.max.outlink.length": "4096",
    "db.signature.class": "org.apache.nutch.crawl.MD5Signature",
    "db.signature.text_profile.min_token_len": "2",
    "db.signature.text_profile.quant_rate": "0.01",
    "linkdb.ignore.internal.links": "true",
    "linkdb.ignore.external.links": "false",
    "linkdb.max.anchor.length": "100",
    "plugin.includes": "protocol-http|urlfilter-regex|parse-(html|tika)|index-(basic|anchor)|indexer-solr"
    "|scoring-opic|urlnormalizer-(pass|regex|basic)",
    "plugin.excludes": "",
    "urlfilter.order": "",
    **{f"urlfilter.{kind}.file": f"{kind}-urlfilter.txt" for kind in ("regex", "automaton", "prefix", "suffix")},
    **{f"urlfilter.{kind}.file": f"{kind}-urlfilter.txt" for kind in ("domain", "domaindenylist", "fast")},
    "urlfilter.domainblacklist.file": "domainblacklist-urlfilter.txt",
    **{f"urlfilter.fast.url.{part}max.length": "-1" for part in ("", "path.", "query.")},
    "urlnormalizer.order": "org.apache.nutch.net.urlnormalizer.basic.BasicURLNormalizer "
    "org.apache.nutch.net.urlnormalizer.regex.RegexURLNormalizer",
    "urlnormalizer.loop.count": "1",
    "urlnormalizer.regex.file": "regex-normalize.xml",
    "urlnormalizer.basic.host.idn": "",
    "urlnormalizer.basic.host.trim-trailing-dot": "false",
    "urlmeta.tags": "",
    "scoring.depth.max": "1000",
    "scoring.depth.override.pattern": "",
    "scoring.depth.max.override": "10",
    "parser.timeout": "30",
    "parser.skip.truncated": "true",
    "parser.caching.forbidden.policy": "content",
    "parser.html.form.use_action": "false",
    "parser.html.outlinks.ignore_tags": "",
    "parser.html.line.separators": "article,aside,blockquote,canvas,dd,div,dl,dt,fieldset,figcaption,figure,footer,"
    "form,h1,h2,h3,h4,h5,h6,header,hr,li,main,nav,noscript,ol,output,p,pre,section,table,tfoot,ul,video",
    "tika.parse.embedded": "true",
    "tika.extractor": "none",
    "metatags.names": "description,keywords",
    "headings": "h1,h2",
    "headings.multivalued": "false",
    "indexer.max.title.length": "100",
    "indexer.max.content.length": "-1",
    "indexer.add.domain": "false",
    "indexer.indexwriters.file": "index-writers.xml",
    "exchanges.exchanges.file": "exchanges.xml",
    "moreIndexingFilter.indexMimeTypeParts": "true",
    "moreIndexingFilter.mapMimeTypes": "false",
    "moreIndexingFilter.mapMimeTypes.field": "",
    "index.static": "",
    "index.static.fieldsep": ",",
    "index.static.keysep": ":",
    "index.static.valuesep": " ",
    "index.parse.md": "metatag.description,metatag.keywords",
    "index.content.md": "",
    "index.db.md": "",
    "index.metadata.separator": "",
    "index.metadata.multivalued.fields": "",
    "solr.server.url": "",
    "solr.mapping.file": "solrindex-mapping.xml",
    "elastic.host": "",
    "elastic.rest.host": "",
}

OLD_NAMES = {
    "http.robot.rules.allowlist": "http.robot.rules.whitelist",
    "linkdb.max.anchor.length": "db.max.anchor.length",
    "fetcher.threads.per.queue": "fetcher.threads.per.host",
    "generate.max.count": "generate.max.per.host",
}
"""What earlier releases of Nutch called a property."""

_UNUSED = {
    "only http and https are crawled.": "file.* ftp.*",
    "it belongs to Hadoop.": "hadoop.* mapreduce.* mapred.* io.* fs.* dfs.* yarn.* partition.url.mode",
    "pages are not scored: they are fetched breadth first.": "db.score.* link.* scoring.* cosine.* indexer.score.power "
    "generate.min.score db.stats.*",
    "there are no segments, and no fetch lists but those of --rounds.": "generate.* crawl.gen.delay segment.* "
    "fetcher.parse fetcher.store.* fetcher.signature parser.store.text store.* http.store.* hostdb.*",
    "the crawl's store looks after itself.": "db.preserve.backup db.update.* db.injector.* db.max.inlinks "
    "linkdb.max.inlinks db.parsemeta.to.crawldb",
    "every URL is always normalized and filtered, by one set of rules.": "crawldb.url.* db.url.* parse.filter.urls "
    "parse.normalize.urls fetcher.filter.urls fetcher.normalize.urls urlnormalizer.scope.* urlnormalizer.order.*",
    "a site that fails is backed off from, and a slow one holds up no other.": "fetcher.max.exceptions.per.queue "
    "fetcher.exceptions.* fetcher.throughput.* fetcher.threads.* fetcher.queue.depth.multiplier "
    "fetcher.maxNum.threads fetcher.bandwidth.target.* http.max.delays",
    "links are never followed within a round.": "fetcher.follow.outlinks.*",
    "each redirect's target is fetched once.": "fetcher.redirect.* http.redirect.max.exceeded.skip",
    "HTTP/1.1 is always spoken, with the system's ciphers.": "http.useHttp* http.connection.pool.* http.tls.*",
    "a download that breaks off is an error.": "http.partial.truncated",
    "a proxy gets its credentials whatever its realm.": "http.proxy.realm",
    "logging is set on the command line.": "*.verbose http.log.*",
    "Nutch does not read it either, and robots.txt is obeyed.": "ignore.robots.txt",
    "no plugin is loaded.": "plugin.folders plugin.auto-activation indexingfilter.order htmlparsefilter.order",
    "types, charsets and HTML are read by our own parsers.": "mime.* parse.plugin.file parser.character.* "
    "encodingdetector.* parser.html.impl parser.html.outlinks.htmlnode_metadata_name tika.*",
    "unchanged pages are never sent again; gone, duplicate and noindex ones are deleted, unreadable ones are kept.": (
        "indexer.skip.notmodified indexer.delete* parser.delete.failed.parse"
    ),
    "a page gets one anchor text at most.": "anchorIndexingFilter.deduplicate",
    "as with bin/crawl, sitemaps are not read unless you ask: see <sitemapResolver>.": "sitemap.*",
    "host names are always converted as browsers do.": "urlnormalizer.basic.host.idna2008",
    "it belongs to a writer that is off, or index-writers.xml comes first.": "solr.* elastic.*",
    "it belongs to a plugin or a class that is off or not supported.": "any23.* lang.* index.geoip.* index.jexl.* "
    "index.replace.* index.links.* index.arbitrary.* nutch.jexl.* parsefilter.* subcollection.* mimetype.filter.* "
    "page.load.delay take.screenshot screenshot.* htmlunit.* selenium.* webdriver.* interactiveselenium.* rabbitmq.* "
    "publisher.* fetcher.publisher cloudsearch.* urlnormalizer.protocols.* urlnormalizer.hosts.* "
    "urlnormalizer.slashes.* urlfilter.*.rules http.agent.rotate.file db.fetch.schedule.mime.file",
}


def why_unused(name: str) -> str | None:
    """For a property that the translation did not ask for."""
    return next((why for why, names in _UNUSED.items() if any(_fits(name, one) for one in names.split())), None)


def _fits(name: str, pattern: str) -> bool:
    start, star, end = pattern.partition("*")
    return name.startswith(start) and name.endswith(end) if star else name == pattern
