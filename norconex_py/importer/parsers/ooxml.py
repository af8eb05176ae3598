"""Word and PowerPoint files since 2007, and the properties that they share with Excel's."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from norconex_py.importer.failures import UnreadableError
from norconex_py.importer.parsers.packages import Layout, Package, local_name, open_package, resolve
from norconex_py.importer.parsers.reading import Attachment, Budget, Context, Reading, iso_time
from norconex_py.model.body import Body
from norconex_py.model.document import Document

# `Fallback` repeats a text box for old readers; `moveFrom` and `del` are tracked changes; `pPr` holds tab stops.
LAYOUT = Layout(
    holders=frozenset({"t"}),
    before={"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "tc": "\t", "txbxContent": "\n"},
    after={"p": "\n", "tr": "\n", "comment": "\n"},
    skipped=frozenset({"Fallback", "moveFrom", "del", "pPr", "rPr", "fld", "rt"}),
)
_CHART = LAYOUT._replace(holders=frozenset({"t", "v"}), after={"p": "\n", "v": "\t", "ser": "\n"})
_SLIDE_COMMENTS = LAYOUT._replace(holders=frozenset({"t", "text"}), after={"p": "\n", "text": "\n"})
_PROPERTIES = {
    "title": "title",
    "creator": "author",
    "lastModifiedBy": "last_author",
    "subject": "subject",
    "keywords": "keywords",
    "description": "description",
    "language": "language",
    "identifier": "identifier",
    "category": "category",
    "revision": "revision",
    "created": "created",
    "modified": "modified",
    "Application": "application",
    "AppVersion": "application_version",
    "Company": "company",
    "Manager": "manager",
    "Template": "template",
    "Pages": "pages",
    "Slides": "slides",
    "Words": "words",
    "Characters": "characters",
}


class Relation(NamedTuple):
    id: str
    kind: str
    part: str


def relations(package: Package, part: str) -> list[Relation]:
    folder, name = posixpath.split(part)
    found = (
        Relation(link.get("Id", ""), link.get("Type", "").rpartition("/")[2], resolve(part, link.get("Target", "")))
        for link in package.optional_xml(posixpath.join(folder, "_rels", name + ".rels"))
        if link.get("TargetMode") != "External"
    )
    return [relation for relation in found if relation.part in package]


def main_part(package: Package) -> str:
    for relation in relations(package, ""):
        if relation.kind == "officeDocument":
            return relation.part
    raise UnreadableError("it is a ZIP file, but not an Office document")


def add_properties(package: Package, reading: Reading) -> None:
    for relation in relations(package, ""):
        if relation.kind in ("custom-properties", "customProperties"):
            for custom in package.xml(relation.part):
                reading.add("custom:" + custom.get("name", ""), "".join(custom.itertext()))
        elif relation.kind.lower().endswith("properties"):
            for element in package.xml(relation.part):
                key, value = _PROPERTIES.get(local_name(element)), element.text
                if key in ("created", "modified"):
                    reading.describe(**{key: iso_time(value)})
                elif key and not (value == "0" and key in ("pages", "slides", "words", "characters")):
                    reading.describe(**{key: value})


def related_text(package: Package, links: list[Relation], *kinds: str) -> Iterator[str]:
    for kind in kinds:
        for part in dict.fromkeys(link.part for link in links if link.kind == kind):
            layout = _CHART if kind == "chart" else _SLIDE_COMMENTS if part.startswith("ppt/comm") else LAYOUT
            yield from layout.text(package.xml(part))


def read_document(doc: Document, context: Context) -> Reading:
    with open_package(doc.body, context.budget) as package:
        main = main_part(package)
        links = relations(package, main)

        def text() -> Iterator[str]:
            yield from related_text(package, links, "header")
            yield from LAYOUT.text(package.xml(main))
            yield from related_text(
                package, links, "footnotes", "endnotes", "comments", "diagramData", "chart", "footer"
            )

        reading = Reading(context.budget.join(text()), attachments=_embedded(doc.body, context.budget, links))
        add_properties(package, reading)
    return reading


def read_slides(doc: Document, context: Context) -> Reading:
    with open_package(doc.body, context.budget) as package:
        main = main_part(package)
        parts = {link.id: link.part for link in relations(package, main) if link.kind == "slide"}
        listed = (value for slide in package.xml(main).iter("{*}sldId") for value in slide.values())
        slides = [parts[value] for value in dict.fromkeys(listed) if value in parts]
        embedded: list[Relation] = []

        def text() -> Iterator[str]:
            for slide in slides:
                links = relations(package, slide)
                name = posixpath.splitext(posixpath.basename(slide))[0]
                embedded.extend(link._replace(id=f"{name}_{link.id}") for link in links)
                yield from LAYOUT.text(package.xml(slide))
                yield from related_text(package, links, "diagramData", "chart", "notesSlide", "comments")
                yield "\n"

        reading = Reading(context.budget.join(text()), attachments=_embedded(doc.body, context.budget, embedded))
        add_properties(package, reading)
    for name in ("Slide-Count", "meta:slide-count", "xmpTPg:NPages"):
        reading.fields[name] = [str(len(slides))]  # Not every writer keeps the stated count up to date.
    return reading


def _embedded(body: Body, budget: Budget, links: list[Relation]) -> Iterator[Attachment]:
    files = {link.part: link.id for link in links if link.kind in ("package", "oleObject", "image", "aFChunk")}
    if files:
        with open_package(body, budget) as package:
            for part, name in files.items():
                yield Attachment(name, Body.spool(package.chunks(part)), in_package=True)
