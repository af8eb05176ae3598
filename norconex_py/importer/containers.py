"""Tells apart the formats that are a ZIP or an OLE file inside."""

import re
import zipfile

from norconex_py.importer import media_types as types
from norconex_py.model.body import Body

_MAIN_PART = re.compile(r"""["'](application/vnd\.[\w.-]+)\.main(?:\+xml)?["']""")
_MACRO_TYPES = {
    "application/vnd.ms-word.template.macroenabledtemplate": "application/vnd.ms-word.template.macroenabled.12"
}
_OLE_STREAMS = {
    "WordDocument": types.DOC,
    "Workbook": types.XLS,
    "Book": types.XLS,
    "PowerPoint Document": types.PPT,
    "EncryptedPackage": types.LOCKED_OFFICE,
    "__properties_version1.0": types.OUTLOOK,
    "VisioDocument": "application/vnd.visio",
}
_MOST_READ = 1024 * 1024


def zip_type(body: Body) -> str:
    try:
        with body.open() as file, zipfile.ZipFile(file) as archive:
            names = set(archive.namelist())
            if "mimetype" in names:
                stated = _start(archive, "mimetype").strip()
                if re.fullmatch(r"application/[\w.+-]{1,100}", stated):
                    return stated
            if "[Content_Types].xml" in names and (main := _MAIN_PART.search(_start(archive, "[Content_Types].xml"))):
                found = main[1].lower()
                return _MACRO_TYPES.get(found, found + ".12" if found.endswith("macroenabled") else found)
            if "META-INF/MANIFEST.MF" in names:
                return "application/java-archive"
    except Exception:  # A damaged file fails in many ways, and it is the parser that reports it.
        return types.ZIP
    return types.DOCX if {"[Content_Types].xml", "word/document.xml"} <= names else types.ZIP


def _start(archive: zipfile.ZipFile, name: str) -> str:
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return ""  # zipfile puts no bound on what one read of the other methods unpacks.
    with archive.open(name) as part:
        return part.read(_MOST_READ).decode("ascii", "replace")


def ole_type(body: Body) -> str:
    import olefile

    try:
        with body.open() as file, olefile.OleFileIO(file) as ole:
            return next((kind for name, kind in _OLE_STREAMS.items() if ole.exists(name)), types.OLE)
    except Exception:
        return types.OLE
