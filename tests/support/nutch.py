"""A Nutch conf folder, loaded and crawled as a user would."""

from xml.sax.saxutils import escape

from norconex_py.config.dialects.nutch import NutchOptions
from norconex_py.config.loader import load_config
from norconex_py.engine.workspace import workspaces_of
from tests.support.crawling import Job

BASE = "protocol-http|parse-(html|tika)|index-basic|urlnormalizer-basic"


def site_xml(properties):
    """One property a line, from line 2."""
    lines = [f"<property><name>{k}</name><value>{escape(str(v))}</value></property>" for k, v in properties.items()]
    return "\n".join(["<configuration>", *lines, "</configuration>"])


class NutchJob(Job):
    """`plugins` come on top of BASE; None leaves Nutch's default. There is no delay unless `properties` has one."""

    def __init__(self, folder, site="", properties=None, *, plugins="", files=None, seeds=None):
        super().__init__(folder, site)
        self.conf = folder / "conf"
        self.conf.mkdir(exist_ok=True)
        self.properties = {"http.agent.name": "testbot", "fetcher.server.delay": 0, **(properties or {})}
        if plugins is not None:
            self.properties.setdefault("plugin.includes", f"{BASE}|{plugins}".strip("|"))
        (folder / "urls").mkdir(exist_ok=True)
        (folder / "urls" / "seed.txt").write_text(seeds or f"{self.origin or 'http://example.com'}/\n", "utf-8")
        for name, text in (files or {}).items():
            (self.conf / name).write_text(text, "utf-8")

    @property
    def config(self):
        (self.conf / "nutch-site.xml").write_text(site_xml(self.properties), "utf-8")
        return self.conf

    def load(self, **options):
        return load_config(self.config, nutch=NutchOptions(**{"seeds": [self.folder / "urls"], **options}))

    @property
    def native(self):
        return self.load().collector.crawlers[0]

    def said(self, **options):
        return "\n".join(map(str, self.load(**options).problems))

    @property
    def workspace(self):
        collector = self.load().collector
        collector.work_dir = self.folder / "work"
        return workspaces_of(collector)[0]

    def command(self, words, *rest):
        work = () if words == "migrate" else ("--work-dir", str(self.folder / "work"))
        return super().command(words, *work, *rest)

    def crawl(self, *rest, code=0):
        run = self.main("start", "--seeds", str(self.folder / "urls"), *rest)
        assert run.code == code, run.err
        return run

    def news(self, **facts):
        out = self.folder / "out"
        out.mkdir(exist_ok=True)
        for file in self.folder.glob("work/**/committer/*/*.jsonl"):
            file.rename(out / file.name)
        return super().news(**facts)

    def fields(self, path="/"):
        return [each for each in self.operations() if each["reference"] == self.origin + path][-1]["metadata"]
