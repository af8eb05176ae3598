"""From the outbox's rows to the operations that one committer gets."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from norconex_py.committers.base import BaseCommitter
from norconex_py.java import strings
from norconex_py.model import quick_json
from norconex_py.model.commits import Operation
from norconex_py.model.matching import restricted_to
from norconex_py.model.metadata import Metadata
from norconex_py.store.outbox import Action, Entry, Queue


class Consignment(NamedTuple):
    entry: Entry
    operation: Operation | None
    """None if it is not for this target."""
    id_fields: str | None = None
    """An upsert's, as the ledger keeps them."""

    @property
    def verb(self) -> str:
        return "UPSERT" if self.entry.action == Action.UPSERT else "DELETE"


def unpack(entries: Sequence[Entry], queue: Queue, adapter: BaseCommitter, case_sensitive: bool) -> list[Consignment]:
    held = queue.held([entry.reference for entry in entries if entry.action != Action.UPSERT])
    id_names = adapter.id_fields()
    consignments = []
    for entry in entries:
        metadata = Metadata(_fields(entry.fields), case_sensitive=case_sensitive)
        known = entry.reference in held
        if not known and (entry.action == Action.DELETE or not restricted_to(adapter.restrict_to, metadata)):
            consignments.append(Consignment(entry, None))
            continue
        metadata = adapter.mapped(metadata)
        if entry.action == Action.UPSERT:
            id_fields = json.dumps({name: metadata.get(name) for name in id_names}) if id_names else None
            consignments.append(
                Consignment(entry, Operation(entry.reference, metadata, bytes(entry.content)), id_fields)
            )
            continue
        for name, values in json.loads(held.get(entry.reference) or "{}").items():
            if name in id_names:
                metadata.set(name, *values)
        consignments.append(Consignment(entry, Operation(entry.reference, metadata, delete=True)))
    deleted_ids = [each for each in held.values() if each and _names_an_id(each, id_names)]
    return _sparing_shared_ids(consignments, deleted_ids, queue) if deleted_ids else consignments


def _names_an_id(id_fields: str, names: Sequence[str]) -> bool:
    stored = json.loads(id_fields)
    return any(not strings.is_blank(stored[name][0]) for name in names if stored.get(name))


def _sparing_shared_ids(consignments: list[Consignment], deleted_ids: list[str], queue: Queue) -> list[Consignment]:
    """A page that moves keeps its mapped id, so deleting its old URL would remove what the new one has stored."""
    held = queue.held([each.entry.reference for each in consignments if each.operation])
    holders, at_stake = Counter(queue.holders(deleted_ids)), set(deleted_ids)
    spared = []
    for each in consignments:
        if before := held.get(each.entry.reference):
            holders[before] -= 1
        if each.id_fields:
            holders[each.id_fields] += 1
        is_shared = each.entry.action != Action.UPSERT and before in at_stake and holders[before] > 0
        spared.append(Consignment(each.entry, None) if is_shared else each)
    return spared


def _fields(packed: str) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = quick_json.decode(packed)
    if "\\ud" not in packed:
        return fields
    return {_encodable(name): list(map(_encodable, values)) for name, values in fields.items()}


def _encodable(text: str) -> str:
    """Half of a surrogate pair, which no target can store, becomes U+FFFD."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def batches(consignments: Sequence[Consignment], size: int) -> Iterator[list[Consignment]]:
    wanted = [each for each in consignments if each.operation]
    return (wanted[start : start + size] for start in range(0, len(wanted), size))
