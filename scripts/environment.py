"""Sets up `.venv` in the checkout, with the locked versions. Needs only Python."""

import hashlib
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
LOCK = ROOT / "requirements.lock"


def prepare(extra: str = "") -> str:
    """Returns the environment's Python. It installs only when the dependencies have changed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("norconex-py needs Python 3.11 or later.")
    stamp = FOLDER / f"installed-{extra or 'default'}"
    wanted = hashlib.sha256(LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Setting up {FOLDER} ...", flush=True)
        if not PYTHON.exists():
            venv.create(FOLDER, with_pip=True)
        pip = [str(PYTHON), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if subprocess.call([*pip, "-c", LOCK.name, "-e", f".[{extra}]" if extra else "."], cwd=ROOT):
            sys.exit(f"The install failed. Mend what pip reports above, remove {FOLDER}, and run this again.")
        stamp.write_text(wanted)
    # An editable install is not compiled, and where Python may not write bytecode, each start would do it anew.
    subprocess.call([str(PYTHON), "-m", "compileall", "-q", str(ROOT / "norconex_py")])
    return str(PYTHON)


if __name__ == "__main__":
    prepare("dev")
