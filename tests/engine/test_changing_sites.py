"""However a site changes, recrawls leave the index as a first crawl of it would."""

import random
import zlib

import pytest

from tests.support.crawling import Job, orphans
from tests.support.documents import zipped
from tests.support.site import Page, links, redirect

PATHS = [f"/{number}" for number in range(10)]
SPLIT = """<importer><documentParserFactory><embedded><splitContentTypes>application/zip</splitContentTypes></embedded>
    </documentParserFactory></importer>"""


def tagged(body, **headers):
    etag = zlib.crc32(body if isinstance(body, bytes) else body.encode())
    return Page(body, headers={"ETag": f'"{etag}"', **headers})


def any_page(chance):
    html, other = links(*chance.sample(PATHS, 3), text=chance.choice("abcdef")), chance.choice(PATHS)
    members = {f"{name}.txt": "Member " + chance.choice("uvwx") for name in chance.sample("pqr", 2)}
    return chance.choice(
        [
            *[tagged(html)] * 3,
            html,
            Page(status=404),
            redirect(other),
            tagged(f'<link rel=canonical href="{other}">{html}'),
            tagged(f"<meta name=robots content=noindex>{html}"),
            *[tagged(zipped(members), **{"Content-Type": "application/zip"})] * 2,
        ]
    )


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("setting", ["", "<maxDepth>2</maxDepth>", "<documentDeduplicate>true</documentDeduplicate>"])
def test_the_index_follows_the_site(serve, tmp_path, seed, setting):
    chance, crawler = random.Random(f"{seed}{setting}"), SPLIT + orphans("DELETE") + setting
    site = serve({path: any_page(chance) for path in PATHS})
    job = Job(tmp_path / "again", site, crawler)
    for night in range(5):
        site.pages["/"] = tagged(links(*chance.sample(PATHS, 4), text="Home"))
        site.pages |= {path: any_page(chance) for path in chance.sample(PATHS, 3)}
        fresh = Job(tmp_path / str(night), site, crawler)
        fresh.run()
        job.run()
        if "Deduplicate" in setting:
            assert sorted(job.index.values()) == sorted(fresh.index.values())
        else:
            assert job.index == fresh.index


def test_a_page_kept_for_its_dead_canonical_goes_when_that_returns(serve, tmp_path):
    site = serve({"/": links("/copy"), "/copy": tagged('<link rel=canonical href="/original">Text')})
    job = Job(tmp_path, site)
    assert [job.run().sent for _ in range(2)] == [(["/", "/copy"], []), ([], [])]
    site.pages["/original"] = "Text"
    assert job.run().sent == (["/original"], ["/copy"])
