"""The command lines of norconex-py and its peers. Peers are installed in the user's cache folder when first used."""

import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

THREADS = 8
SCRAPY = "2.19.0"
NORCONEX = "2.9.1"

_CACHE = Path.home() / ".cache" / "norconex-py" / "benchmark"
_DOCUMENT_START = re.compile(rb'\{\s*"(?:doc-add|upsert|url)"\s*:')
_IMPORTER = "com.norconex.importer.handler"

_CONFIG = """<httpcollector id="benchmark">
  <progressDir>work</progressDir>
  <logsDir>work</logsDir>
  <crawlers>
    <crawler id="site">
      <workDir>work</workDir>
      <startURLs stayOnDomain="true">{starts}</startURLs>
      <numThreads>{threads}</numThreads>
      {delay}
      {more}
      <committer class="com.norconex.committer.core.impl.JSONFileCommitter"><directory>out</directory></committer>
    </crawler>
  </crawlers>
</httpcollector>
"""

ONLY_PAGES = """<referenceFilters>
  <filter class="com.norconex.collector.core.filter.impl.ExtensionReferenceFilter" onMatch="exclude">svg,css</filter>
</referenceFilters>"""

TEN_HANDLERS = rf"""<importer>
  <preParseHandlers>
    <tagger class="{_IMPORTER}.tagger.impl.DOMTagger"><dom selector="h2.title" toField="heading"/></tagger>
    <tagger class="{_IMPORTER}.tagger.impl.DOMTagger">
      <dom selector="link[rel=next]" toField="next" extract="attr(href)"/>
    </tagger>
    <tagger class="{_IMPORTER}.tagger.impl.DOMTagger"><dom selector="div.navheader th" toField="section"/></tagger>
  </preParseHandlers>
  <postParseHandlers>
    <tagger class="{_IMPORTER}.tagger.impl.ReplaceTagger">
      <replace fromField="title" regex="true"><fromValue>^[0-9.]+</fromValue><toValue>Section</toValue></replace>
    </tagger>
    <tagger class="{_IMPORTER}.tagger.impl.ReplaceTagger">
      <replace fromField="document.reference" toField="copy" regex="true">
        <fromValue>^http://[^/]+/(\w)/.*</fromValue><toValue>$1</toValue>
      </replace>
    </tagger>
    <tagger class="{_IMPORTER}.tagger.impl.DateFormatTagger" fromField="Last-Modified" toField="modified"
        toFormat="yyyy-MM-dd"><fromFormat>EEE, dd MMM yyyy HH:mm:ss zzz</fromFormat></tagger>
    <tagger class="{_IMPORTER}.tagger.impl.CurrentDateTagger" field="crawled" format="yyyy-MM-dd'T'HH:mm:ss"/>
    <tagger class="{_IMPORTER}.tagger.impl.ConstantTagger"><constant name="source">manual</constant></tagger>
    <tagger class="{_IMPORTER}.tagger.impl.RenameTagger"><rename fromField="dc:title" toField="name"/></tagger>
    <tagger class="{_IMPORTER}.tagger.impl.KeepOnlyTagger">
      <fields>title,heading,next,section,copy,modified,crawled,source,name</fields>
    </tagger>
  </postParseHandlers>
</importer>"""

HANDLED_FIELDS = ("heading", "next", "section", "copy", "modified", "crawled", "source", "name")

_SPIDER = """
import scrapy
from scrapy.linkextractors import LinkExtractor


class Manual(scrapy.Spider):
    name = "manual"
    start_urls = [{start!r}]
    links = LinkExtractor(allow=["^" + {start!r}])

    async def start(self):
        yield scrapy.Request(self.start_urls[0])

    def parse(self, response):
        text = " ".join(response.xpath("//body//text()").getall())
        yield {{"url": response.url, "title": response.css("title::text").get(), "text": text}}
        for link in self.links.extract_links(response):
            yield response.follow(link)
"""

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>benchmark</groupId><artifactId>norconex</artifactId><version>0</version>
  <dependencies>
    <dependency>
      <groupId>com.norconex.collectors</groupId><artifactId>norconex-collector-http</artifactId>
      <version>{NORCONEX}</version>
      <exclusions><exclusion><groupId>edu.ucar</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>javax.xml.bind</groupId><artifactId>jaxb-api</artifactId><version>2.3.1</version></dependency>
  </dependencies>
</project>
"""


def norconex2_config(
    starts: list[str], more: str = "", delay: str = '<delay default="0"/>', threads: int = THREADS
) -> str:
    urls = "".join(f"<url>{url}</url>" for url in starts)
    return _CONFIG.format(starts=urls, more=more, delay=delay, threads=threads)


def documents_written(folder: Path) -> list[bytes]:
    """The JSON text of each document that a run of ours, Norconex or Scrapy left in its folder."""
    files = [file for file in (folder / "out.json", *folder.glob("out/**/*.json")) if file.is_file()]
    return [document for file in files for document in _DOCUMENT_START.split(file.read_bytes())[1:]]


def _need(program: str, package: str) -> str:
    return shutil.which(program) or sys.exit(f"This needs {program}: apt-get install {package}. Or pass --no-peers.")


def ours(folder: Path, config: str) -> list[str]:
    (folder / "config.xml").write_text(config)
    return [sys.executable, "-m", "norconex_py", "config.xml"]


def norconex(folder: Path, config: str) -> list[str]:
    home = _CACHE / f"norconex-{NORCONEX}"
    if not (home / "log4j.properties").exists():
        home.mkdir(parents=True, exist_ok=True)
        (home / "pom.xml").write_text(_POM)
        subprocess.run([_need("mvn", "maven"), "-B", "-q", "dependency:copy-dependencies"], cwd=home, check=True)
        # Like us, it logs no line for each page.
        (home / "log4j.properties").write_text("log4j.rootLogger=WARN\n")
    (folder / "config.xml").write_text(config)
    java = [_need("java", "default-jre-headless"), f"-Dlog4j.configuration={(home / 'log4j.properties').as_uri()}"]
    main = "com.norconex.collector.http.HttpCollector"
    return [*java, "-cp", str(home / "target/dependency/*"), main, "-a", "start", "-c", "config.xml"]


def scrapy(folder: Path, start: str) -> list[str]:
    home = _CACHE / f"scrapy-{SCRAPY}"
    if not (home / "bin/scrapy").exists():
        venv.create(home, with_pip=True)
        subprocess.run([home / "bin/pip", "install", "-q", f"scrapy=={SCRAPY}"], check=True)
    (folder / "spider.py").write_text(_SPIDER.format(start=start))
    settings = {
        "ROBOTSTXT_OBEY": True,
        "DOWNLOAD_DELAY": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": THREADS,
        "LOG_LEVEL": "INFO",
        "TELNETCONSOLE_ENABLED": False,
    }
    options = [f"--set={name}={value}" for name, value in settings.items()]
    return [str(home / "bin/scrapy"), "runspider", "spider.py", "-O", "out.json", *options]


def wget2(start: str) -> list[str]:
    options = ["--recursive", "--level=0", "--quiet", "--reject=svg,css", f"--max-threads={THREADS}"]
    return [_need("wget2", "wget2"), *options, start]
