"""Sites with and without crawler traps, and an installation of a test's own."""

import re
import time
from datetime import date

import pytest

from tests.support.site import Page, links

THIS_YEAR = date.today().year


class Installation:
    def __init__(self, folder):
        self.folder, self.settings = folder, folder / "settings.xml"
        (folder / "lists").mkdir(parents=True)
        self.configure()

    def configure(self, *resources, validation="exists", console="<trapFolder>lists</trapFolder>", refresh="1s"):
        listed = "".join(each if each.startswith("<") else f"<resource>{each}</resource>" for each in resources)
        self.settings.write_text(
            f'<settings><crawlerTraps validation="{validation}" refresh="{refresh}">{listed}</crawlerTraps>'
            f"<console>{console}</console></settings>"
        )

    def write(self, name, *lines):
        path = self.folder / "lists" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
        return path

    @property
    def traps(self):
        from norconex_py.traps.collection import GlobalCrawlerTraps

        return GlobalCrawlerTraps(self.settings)


@pytest.fixture
def installation(tmp_path, monkeypatch):
    made = Installation(tmp_path.resolve() / "installation")
    monkeypatch.setenv("NORCONEX_PY_SETTINGS", str(made.settings))
    return made


def wait_for(condition, patience=90):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen."
        time.sleep(0.05)
    return result


def calendar(path):
    """Months without end, from `/calendar/YEAR/MONTH`."""
    if found := re.fullmatch(r"/calendar/(\d+)/(\d+)", path):
        year, month = divmod(int(found[1]) * 12 + int(found[2]), 12)
        return links(f"/calendar/{year}/{month + 1:02}", "/", text=f"No events in {path}")
    return None


def repeating_path(path):
    """A relative link on a page that every path answers with."""
    return links("shop/", text=f"You are in {path}") if path.startswith("/shop/") else None


def manual(path, chapters=12, sections=25):
    """Numbered pages, each of which links only to the next."""
    if found := re.fullmatch(r"/manual/(\d+)/(\d+)\.html", path):
        chapter, section = divmod(int(found[1]) * sections + int(found[2]) + 1, sections)
        following = [f"/manual/{chapter}/{section}.html"] if chapter < chapters else []
        return links(*following, text=f"How to do {path}")
    return None


def catalogue(path, pages=60):
    if found := re.fullmatch(r"/catalogue\?page=(\d+)", path):
        page = int(found[1])
        following = [f"/catalogue?page={page + 1}"] if page < pages else []
        return links(f"/item/{2000 + page}/1", f"/item/{2000 + page}/x", *following, text=f"Page {page}")
    return f"<p>All about {path}</p>" if path.startswith("/item/") else None


def sessions(path):
    """The same page, under a new id at each visit."""
    if found := re.fullmatch(r"/basket\?visit=(\d+)", path):
        return links(f"/basket?visit={int(found[1]) + 7919}", text="Your basket is empty")
    return None


ENTRANCES = {
    calendar: f"/calendar/{THIS_YEAR}/01",
    repeating_path: "/shop/",
    manual: "/manual/0/0.html",
    catalogue: "/catalogue?page=1",
    sessions: "/basket?visit=1",
}


def site_with(serve, *parts):
    site = serve({"/": links(*(ENTRANCES[part] for part in parts), "/about", text="Home"), "/about": "<p>About</p>"})
    site.fallback = lambda hit: next(filter(None, (part(hit.path) for part in parts)), Page(status=404))
    return site
