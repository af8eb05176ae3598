"""JSoup's selector dialect."""

from norconex_py.java.selectors.parser import SelectorError
from norconex_py.java.selectors.selector import Selector

__all__ = ["Selector", "SelectorError"]
