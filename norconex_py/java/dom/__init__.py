"""Document trees that behave as JSoup's do: the same text, markup and paths for the same element."""

from norconex_py.java.dom.document import Document
from norconex_py.java.dom.elements import Element
from norconex_py.java.dom.extract import Extract
from norconex_py.java.dom.parsing import parse, wrap

__all__ = ["Document", "Element", "Extract", "parse", "wrap"]
