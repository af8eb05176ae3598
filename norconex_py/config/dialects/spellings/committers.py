"""2.x's committers and queue options, and the committers that we refuse."""

from norconex_py.config.dialects.rules import Edit, refuse, rewrites
from norconex_py.config.dialects.spellings.credentials import move_child
from norconex_py.model.declare import COMMITTER
from norconex_py.model.slots import Committer
from norconex_py.model.tree import Node

_OLD = COMMITTER + "core.impl."
_FILES = COMMITTER + "core3.fs.impl."
_MULTI = _OLD + "MultiCommitter"

OLD_QUEUE = "queueDir queueSize commitBatchSize maxRetries maxRetryWait"
"""The tags that `nest_queue` reads, for a rule's `accepts`."""


def _old_file_committer(node: Node, edit: Edit, directory: str) -> None:
    edit.rename_children(node, "splitAddDelete", "splitUpsertDelete")
    if edit.flag(node, edit.take_text(node, "pretty", "<indent>")) and node.find("indent") is None:
        node.add("indent", "2")
    _default(node, "directory", directory)
    _default(node, "layout", "norconex2")


def _default(node: Node, tag: str, text: str) -> None:
    child = node.ensure(tag)
    child.text = child.text or text


@rewrites(_OLD + "XMLFileCommitter", accepts="pretty splitAddDelete", becomes=_FILES + "XMLFileCommitter")
def xml_file_committer(node: Node, edit: Edit) -> None:
    _old_file_committer(node, edit, "committer-xml")


@rewrites(_OLD + "JSONFileCommitter", accepts="pretty splitAddDelete", becomes=_FILES + "JSONFileCommitter")
def json_file_committer(node: Node, edit: Edit) -> None:
    _old_file_committer(node, edit, "committer-json")


@rewrites("<committers>", accepts="committer/committer")
def flatten_multi_committers(node: Node, edit: Edit) -> None:
    """Each committer inside a MultiCommitter becomes a target of its own."""
    flat, rest = [], node.children[::-1]
    while rest:
        child = rest.pop()
        name = child.attrs.get("class", "").strip()
        if child.tag == "committer" and f".{_MULTI}".endswith(f".{name}"):
            edit.renamed(child, "MultiCommitter", "<committers>")
            rest += child.children[::-1]
        else:
            flat.append(child)
    node.children = flat


def nest_queue(node: Node, edit: Edit) -> None:
    """For the rule of each committer that has a `<queue>`: 2.x's flat options and defaults."""
    if (folder := node.find("queueDir")) is not None:
        node.remove(folder)
        edit.no_effect(folder, "<queueDir>", "the queue is in the crawl's store.")
    move_child(node, edit, "commitBatchSize", "queue/batchSize")
    move_child(node, edit, "queueSize", "queue/queueSize")
    move_child(node, edit, "maxRetries", "queue/onCommitFailure/maxRetries")
    move_child(node, edit, "maxRetryWait", "queue/onCommitFailure/retryDelay")
    if edit.generation == 2:
        _default(node.ensure("queue"), "batchSize", "100")
        _default(node.ensure("queue"), "queueSize", "1000")


@rewrites("<queue>", accepts="@class")
def queue_class(node: Node, edit: Edit) -> None:
    name = node.attrs.pop("class", "").strip()
    if name and name.rpartition(".")[2] != "FSQueue":
        edit.no_effect(node, f"The queue class {name}", "the queue is in the crawl's store.")


for _service, _names in {
    "Azure Search": [COMMITTER + "azuresearch.AzureSearchCommitter"],
    "Amazon CloudSearch": [COMMITTER + "cloudsearch.CloudSearchCommitter"],
    "Google Cloud Search": [COMMITTER + "googlecloudsearch.GoogleCloudSearchCommitter"],
    "Neo4j": [COMMITTER + "neo4j.Neo4jCommitter"],
    "IDOL": [COMMITTER + "idol.IdolCommitter"],
}.items():
    refuse(
        *_names,
        slot=Committer,
        reason=f"There is no committer for {_service}.",
        remedy='Write one in Python (see "Your own committer" in docs/committers.md) and name it in class=.',
    )
