"""What every server shares: its folders, and how it is started and ended."""

import json
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from .system import ServerError, birth, family, free_ports, hand_over, unprivileged

HOME = Path(
    os.environ.get("NORCONEX_TEST_SERVERS") or Path(tempfile.gettempdir(), f"norconex-py-servers-{os.getuid()}")
).absolute()
PATIENCE = 400
LOGIN = ("tester", "only-for-tests")


class Server:
    """`programs` is installed once. `folder` holds one instance: its data, log, ports and process id."""

    def __init__(self, name: str, package: str, version: str = "", folder: Path | None = None) -> None:
        self.name, self.version = name, version
        self.programs = HOME / "programs" / f"{package}{version}"
        self.folder = folder or HOME / name
        self.data = self.folder / "data"
        self._process: subprocess.Popen[bytes] | None = None

    def install(self) -> None:
        raise NotImplementedError

    def prepare(self) -> None:
        raise NotImplementedError

    def command(self) -> tuple[list[object], dict[str, object]]:
        """The command line, and what it needs in its environment."""
        raise NotImplementedError

    def answers(self) -> bool:
        raise NotImplementedError

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.ports[0]}"

    @property
    def ports(self) -> list[int]:
        return list(json.loads((self.folder / "ports").read_text()))

    @property
    def exists(self) -> bool:
        return (self.folder / "ports").exists()

    @property
    def pid(self) -> int | None:
        with suppress(OSError, ValueError):
            pid, began = (self.folder / "pid").read_text().split()
            return int(pid) if birth(int(pid)) == began else None
        return None

    def ensure_installed(self) -> None:
        done = self.programs.with_name(self.programs.name + ".installed")
        if not done.exists():
            shutil.rmtree(self.programs, ignore_errors=True)
            self.programs.parent.mkdir(parents=True, exist_ok=True)
            self.install()
            done.touch()

    def start(self) -> None:
        """Start it, with the port and the data that it had if it was killed, and wait until it answers."""
        if not self.exists:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            hand_over(self.folder)
            self.prepare()
            hand_over(self.folder)
            (self.folder / "ports").write_text(json.dumps(free_ports(3)))
        if self.pid is None:
            self._launch()
        deadline = time.monotonic() + PATIENCE
        while not self.answers():
            if self.pid is None or time.monotonic() > deadline:
                raise ServerError(f"It did not start:\n{(self.folder / 'log').read_text(errors='replace')[-3000:]}")
            time.sleep(0.1)

    def kill(self) -> None:
        """As a crash would end it."""
        members = family(pid) if (pid := self.pid) else []
        for member in members:
            with suppress(ProcessLookupError):
                os.kill(member, signal.SIGKILL)
        while any(map(birth, members)):
            time.sleep(0.02)
        if self._process:
            self._process.wait()

    def stop(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _launch(self) -> None:
        command, environment = self.command()
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                list(map(str, command)),
                env=os.environ | {name: str(value) for name, value in environment.items()} | {"HOME": str(self.folder)},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **unprivileged(),
            )
        (self.folder / "pid").write_text(f"{self._process.pid} {birth(self._process.pid)}")

    def _get(self, path: str, context: ssl.SSLContext | None = None, **headers: str) -> bool:
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        with suppress(OSError), opener.open(urllib.request.Request(self.url + path, headers=headers), timeout=10):
            return True
        return False
