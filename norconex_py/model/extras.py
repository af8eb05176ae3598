"""Optional parts of the install."""

import shlex
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from norconex_py.model.diagnostics import Problem, Severity, UserError


def install_command(extra: str) -> str:
    """The command that adds an extra to this very install, from wherever it came."""
    import json
    from importlib.metadata import PackageNotFoundError, distribution

    try:
        origin = json.loads(distribution("norconex-py").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        origin = {"url": Path(__file__).parents[2].as_uri()}
    requirement = f"norconex-py[{extra}]"
    if "url" in origin:
        requirement += f" @ {'git+' if 'vcs_info' in origin else ''}{origin['url']}"
    python = sys.executable if sys.platform == "win32" else shlex.quote(sys.executable)
    return f'{python} -m pip install "{requirement}"'


def check_extra(extra: str, module: str, purpose: str) -> Iterator[Problem]:
    """For a component's `check`: an error if `module`, which the extra installs, is absent."""
    if find_spec(module) is None:
        yield Problem(Severity.ERROR, f'{purpose} needs the "{extra}" extra.', remedy=f"Run: {install_command(extra)}")


def require_extra(extra: str, module: str, purpose: str) -> None:
    for problem in check_extra(extra, module, purpose):
        raise UserError(f"{problem.message} {problem.remedy}")
