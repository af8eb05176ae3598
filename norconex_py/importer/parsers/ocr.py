"""Text from images, through Tesseract."""

import os
import shutil
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from norconex_py.importer.failures import UnreadableError
from norconex_py.java.regex import Pattern
from norconex_py.model.declare import attribute, settings
from norconex_py.model.diagnostics import Problem, Severity
from norconex_py.model.document import Document


@settings
class Ocr:
    """Reads the text in images and scanned PDFs with Tesseract."""

    path: str = attribute(default="")
    """The Tesseract program, or its folder. Without it there is no OCR."""
    languages: str = ""
    """Tesseract's codes for the languages to expect, such as `eng,fra`. The default is English."""
    content_types: Pattern | None = None
    """Only documents of these types are read so. The default is all."""
    timeout: timedelta = timedelta(minutes=2)
    """How long Tesseract may take over one image."""

    def applies_to(self, doc: Document) -> bool:
        wanted = self.content_types
        return bool(self.path.strip()) and (wanted is None or wanted.fullmatch(doc.content_type or "") is not None)

    def check(self) -> Iterator[Problem]:
        if not self.path.strip():
            yield Problem(Severity.WARNING, "<ocr> has no path, so OCR is off.", remedy='Add path="tesseract".')
        elif self._program() is None:
            remedy = "Install it, or correct the path. Until then images give no text."
            yield Problem(Severity.WARNING, f'Tesseract is not at "{self.path}".', remedy=remedy)

    def _program(self) -> str | None:
        path = self.path.strip()
        return shutil.which("tesseract", path=path) if Path(path).is_dir() else shutil.which(path)

    def read(self, image: bytes) -> str:
        import subprocess

        program = self._program()
        if program is None:
            return ""
        languages = "+".join(self.languages.replace(",", " ").split()) or "eng"
        try:
            done = subprocess.run(
                [program, "stdin", "stdout", "-l", languages],
                input=image,
                capture_output=True,
                timeout=self.timeout.total_seconds(),
                env={"OMP_THREAD_LIMIT": "1", **os.environ},  # Our workers already use every core.
            )
        except subprocess.TimeoutExpired:
            raise UnreadableError(f"Tesseract took more than {self.timeout.total_seconds():g} s") from None
        if done.returncode:
            raise UnreadableError("Tesseract failed: " + " ".join(done.stderr.decode(errors="replace").split())[:500])
        return done.stdout.decode("utf-8", "replace").replace("\f", "\n")
