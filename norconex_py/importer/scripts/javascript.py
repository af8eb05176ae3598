"""JavaScript, on QuickJS. It allows no calls into Python under a time limit, so values cross as JSON."""

import json
import logging
import re

from norconex_py.importer.scripts.engine import Limits, ScriptError, prelude, refuse_outside_use, update
from norconex_py.model.document import Document

log = logging.getLogger(__name__)

# Comments, strings and regular expressions come first in the patterns below, to be stepped over.
_NOT_CODE = r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|"""
_NOT_CODE += r"(?:[(,=:;!&|]|\A)\s*/(?![/*])(?:\\.|[^/\\\n])+/"
_NEEDS_JAVA = re.compile(
    _NOT_CODE + r"|(?<![\w$.])(?P<name>Java\s*\.\s*(?:type|extend|super)|Packages\.[\w.]+"
    r"|(?:javax?|org|com)(?:\.[a-z]\w*)+\.[A-Z]\w*|importPackage|importClass|JavaImporter)\b"
)
_FOR_EACH = re.compile(_NOT_CODE + r"|\bfor\s+each(?P<head>\s*\(\s*(?:var\s+)?[\w$]+\s+)in\b")
_LINE = re.compile(r"<input>:(\d+)")


class JavaScript:
    def __init__(self, source: str, limits: Limits) -> None:
        import quickjs

        for found in _NEEDS_JAVA.finditer(source):
            if found["name"]:
                raise refuse_outside_use(found["name"], source.count("\n", 0, found.start()) + 1)
        source = _FOR_EACH.sub(lambda found: f"for{found['head']}of" if found["head"] else found[0], source)
        self._limits, self._failure = limits, quickjs.JSException
        self._context = quickjs.Context()
        self._context.set_max_stack_size(256 * 1024)
        try:
            # All of it is parsed before its first statement runs.
            self._context.eval("throw 'parsed';" + source)
        except quickjs.JSException as error:
            if not str(error).startswith("parsed"):
                raise _described(str(error)) from None
        self._context = quickjs.Context()
        self._context.set_max_stack_size(256 * 1024)
        self._run = self._context.eval(prelude("prelude.js"))(source)
        self._context.set_memory_limit(limits.memory)
        self._context.set_time_limit(limits.seconds)

    def run(self, doc: Document, content: str, section: int) -> str | None:
        fields = list(doc.metadata.items())
        request = json.dumps([doc.reference, content, doc.parsed, section, fields, doc.metadata.case_sensitive])
        try:
            answer = json.loads(self._run(request))
        except (self._failure, MemoryError) as error:
            raise (self._limits.too_slow() if "interrupted" in str(error) else self._limits.too_big()) from None
        for line in answer["printed"]:
            log.info("%s", line)
        if "error" in answer:
            raise self._limits.too_big() if "out of memory" in answer["error"] else _described(answer["error"])
        update(doc.metadata, dict(answer["fields"]))
        result: str | None = answer["result"]
        return result


def _described(error: str) -> ScriptError:
    message, _, stack = error.partition("\n")
    line = _LINE.search(stack)
    return ScriptError(f"{f'Line {line[1]} of the script' if line else 'The script'}: {message}.")
