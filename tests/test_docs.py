import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    found = set()
    for heading in re.findall(r"(?m)^#+ (.+)", prose(page)):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(next(name for name in (slug, *(f"{slug}-{n}" for n in range(1, 99))) if name not in found))
    return found


def test_every_relative_link_and_anchor_resolves():
    known = {page.resolve(): anchors(page) for page in PAGES}
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((\S+?)\)", re.sub("`.*?`", "", prose(page)))]
    assert len(links) > len(PAGES)
    broken = []
    for page, link in links:
        if not re.match(r"\w+:", link):
            path, _, anchor = link.partition("#")
            target = (page.parent / path if path else page).resolve()
            if not target.exists() or (anchor and anchor not in known.get(target, ())):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
