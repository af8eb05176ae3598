"""The examples of docs/extending.md, as they stand there."""

import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.site import Page, links

MANUAL = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")


def examples(language):
    return "\n\n".join(re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL))


def index():
    with closing(sqlite3.connect("index.db")) as db:
        rows = db.execute("SELECT url, fields FROM docs")
        return {url.rpartition("/")[2]: json.loads(fields).get("minutes") for url, fields in rows}


@pytest.fixture
def site(serve, command):
    Path("my_components.py").write_text(examples("python"), "utf-8")
    Path("config.xml").write_text(examples("xml"), "utf-8")
    plain = Page("Not HTML", headers={"Content-Type": "text/plain"})
    return serve({"/": links("/long", "/plain", "/lost"), "/long": "<p>" + "word " * 400, "/plain": plain})


def test_the_tagger_the_committer_and_the_listener(site, command):
    options = [f"-Dsite={site.url()}", "-Ddelay=0"]
    subprocess.run([sys.executable, "-m", "norconex_py", "config.xml", "--processes", "1", *options], check=True)
    assert index() == {"": ["1"], "long": ["3"], "plain": None}
    assert Path("broken.txt").read_text() == f"{site.url()} links to {site.url('/lost')}\n"

    del site.pages["/long"]
    command("start", "config.xml", *options)
    assert index().keys() == {"", "plain"}


def test_a_java_name_is_bound_to_the_tagger(site, command):
    Path("config.xml").write_text(examples("xml").replace("my_components.Reading", "com.acme.Reading"))
    command("start", *examples("sh").split()[1:], f"-Dsite={site.url()}", "-Ddelay=0")
    assert index()["long"] == ["3"]
