"""The command line, run in this process."""

import logging
import sys

import pytest

from norconex_py.cli.main import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """`command("adopt", config, file)` runs in `tmp_path`, checks the exit `code`, and returns all that was printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("gc.freeze", lambda: None)
    root, ours = logging.getLogger(), logging.getLogger("norconex_py")
    handlers, levels = list(root.handlers), (root.level, ours.level)

    def run(*words, code=0):
        quick = ["--processes", "0"] if words[0] == "start" else []
        got = main([*map(str, words), *quick])
        printed = "".join(capsys.readouterr())
        assert got == code, printed
        return printed

    yield run
    root.handlers[:] = handlers
    root.setLevel(levels[0])
    ours.setLevel(levels[1])
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") if module else "").startswith(str(tmp_path)):
            del sys.modules[name]
