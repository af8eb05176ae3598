"""Old spellings of the importer's splitters."""

from norconex_py.config.dialects.rules import Edit, refuse, rewrites
from norconex_py.model.declare import IMPORTER
from norconex_py.model.slots import ImporterHandler
from norconex_py.model.tree import Node

refuse(
    IMPORTER + "splitter.impl.TranslatorSplitter",
    slot=ImporterHandler,
    reason="it needs a paid translation service.",
    remedy="Remove it, or call a translator of your own from an ExternalTransformer.",
)


@rewrites(IMPORTER + "splitter.impl.DOMSplitter")
def dom_splitter(node: Node, edit: Edit) -> None:
    if edit.generation == 2:
        node.attrs.setdefault("legacyDom", "true")
