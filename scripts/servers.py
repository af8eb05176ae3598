"""Install, start and stop real search engines and databases for the tests, on loopback. Linux only.

They live in $NORCONEX_TEST_SERVERS, by default a folder in the temporary one. Each gets a free port and prints its
URL. `stop` discards a server's data and keeps its programs.
"""

import argparse
import base64
import json
import os
import pwd
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

HOME = Path(
    os.environ.get("NORCONEX_TEST_SERVERS") or Path(tempfile.gettempdir(), f"norconex-py-servers-{os.getuid()}")
).absolute()
PATIENCE = 400
LOGIN = ("tester", "only-for-tests")
# Compiling less halves the time that these servers take to start.
JAVA_OPTIONS = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1"


class ServerError(Exception):
    pass


def unprivileged() -> dict[str, Any]:
    """Arguments for `subprocess`, as most of these servers refuse to run as root."""
    if os.getuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def hand_over(folder: Path) -> None:
    if owner := unprivileged():
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, owner["user"], owner["group"])


def run(*command: object, **options: Any) -> None:
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    except FileNotFoundError:
        raise ServerError(f"It needs {command[0]}, which is not on the PATH.") from None
    if done.returncode:
        raise ServerError(f"{command[0]} failed:\n{(done.stdout + done.stderr)[-2000:]}")


def conda(folder: Path, package: str) -> None:
    run("micromamba", "create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", package)


def free_ports(count: int) -> list[int]:
    """Below the range that outgoing connections use, so that none is taken while its server restarts."""
    ports: list[int] = []
    with ExitStack() as held:
        while len(ports) < count:
            port = 20000 + int.from_bytes(os.urandom(2)) % 12000
            with suppress(OSError):
                held.enter_context(socket.socket()).bind(("127.0.0.1", port))
                ports.append(port)
    return ports


def birth(pid: int) -> str | None:
    """When a living process began, which tells it from a later one with the same id."""
    with suppress(OSError):
        state, *rest = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if state == "Z" else rest[18]
    return None


def family(pid: int) -> list[int]:
    members = [pid]
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with suppress(OSError):
                members += [each for child in listing.read_text().split() for each in family(int(child))]
    return members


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


class PostgreSQL(Server):
    @property
    def bin(self) -> Path | None:
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *self.programs.glob("bin/initdb")]
        return found[-1].parent if found else None

    @property
    def url(self) -> str:
        return f"postgresql://test@127.0.0.1:{self.ports[0]}/postgres"

    def ensure_installed(self) -> None:
        if self.bin is None:
            conda(self.programs, "postgresql")

    def prepare(self) -> None:
        options = ("-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run(f"{self.bin}/initdb", "-D", self.data, *options, cwd=self.folder, **unprivileged())
        rules = self.data / "pg_hba.conf"
        rules.write_text(f"host all {LOGIN[0]} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")

    def command(self) -> tuple[list[object], dict[str, object]]:
        # A killed server that nobody has reaped would seem to hold this lock.
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        # Without fsync it survives being killed, though not a power cut. Mapped memory is freed along with it.
        options = ("-F", "-c", "dynamic_shared_memory_type=mmap", "-c", "max_connections=200")
        return [f"{self.bin}/postgres", "-D", self.data, "-h", "127.0.0.1", "-p", self.ports[0], "-k", "", *options], {}

    def answers(self) -> bool:
        command = [f"{self.bin}/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.ports[0]), "-U", "test"]
        return subprocess.run([*command, "-d", "postgres"]).returncode == 0


class MariaDB(Server):
    @property
    def url(self) -> str:
        return f"{self.name}://root@127.0.0.1:{self.ports[0]}/mysql"

    def install(self) -> None:
        """Unpacked rather than installed, which needs no root and starts no system service."""
        self.programs.mkdir()
        run("apt-get", "download", "mariadb-server", "mariadb-server-core", "mariadb-client-core", cwd=self.programs)
        for library in ("libaio1", "libaio1t64", "liburing2", "libnuma1"):  # Names vary with the release.
            with suppress(ServerError):
                run("apt-get", "download", library, cwd=self.programs)
        for package in self.programs.glob("*.deb"):
            run("dpkg", "-x", package, self.programs)

    def _settings(self) -> tuple[list[object], dict[str, Any]]:
        libraries = ":".join(map(str, self.programs.glob("usr/lib/*-linux-gnu")))
        options = ["--no-defaults", f"--basedir={self.programs}/usr", f"--datadir={self.data}"]
        return [*options], {"LD_LIBRARY_PATH": libraries}

    def prepare(self) -> None:
        options, environment = self._settings()
        options += ["--auth-root-authentication-method=normal", "--skip-name-resolve"]
        installer = self.programs / "usr/bin/mariadb-install-db"
        run(installer, *options, env=os.environ | environment, cwd=self.folder, **unprivileged())

    def command(self) -> tuple[list[object], dict[str, object]]:
        options, environment = self._settings()
        return [self.programs / "usr/sbin/mariadbd", *options, *self._place()], environment

    def _place(self) -> list[str]:
        return ["--bind-address=127.0.0.1", f"--port={self.ports[0]}", f"--socket={self.folder}/socket"]

    def answers(self) -> bool:
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.ports[0]), timeout=5) as connection:
            return connection.recv(200)[4:5] == b"\n"  # A greeting begins with the protocol's version, 10.
        return False


class MySQL(MariaDB):
    def install(self) -> None:
        conda(self.programs, "mysql-server")

    def _server(self) -> list[object]:
        return [self.programs / "bin/mysqld", "--no-defaults", f"--datadir={self.data}", "--mysqlx=OFF"]

    def prepare(self) -> None:
        run(*self._server(), "--initialize-insecure", cwd=self.folder, **unprivileged())

    def command(self) -> tuple[list[object], dict[str, object]]:
        (self.folder / "socket.lock").unlink(missing_ok=True)
        return [*self._server(), *self._place()], {}


class OpenSearch(Server):
    @property
    def home(self) -> Path:
        return self.programs / "libexec/opensearch"

    def install(self) -> None:
        conda(self.programs, f"opensearch={self.version}")
        (self.home / "plugins").mkdir(exist_ok=True)

    def prepare(self) -> None:
        config = shutil.copytree(self.home / "config", self.folder / "config")
        # The stock options write logs among the programs.
        lines = (config / "jvm.options").read_text().splitlines(keepends=True)
        (config / "jvm.options").write_text("".join(line for line in lines if "gc.log" not in line))

    def settings(self) -> list[str]:
        return [
            "-Ediscovery.type=single-node",
            "-Enetwork.host=127.0.0.1",
            f"-Ehttp.port={self.ports[0]}",
            f"-Etransport.port={self.ports[1]}",
            f"-Epath.data={self.data}",
            f"-Epath.logs={self.folder}/logs",
            "-Ecluster.routing.allocation.disk.threshold_enabled=false",
        ]

    def command(self) -> tuple[list[object], dict[str, object]]:
        environment: dict[str, object] = {
            "OPENSEARCH_JAVA_HOME": self.programs / "lib/jvm",
            "OPENSEARCH_JAVA_OPTS": JAVA_OPTIONS,
            "OPENSEARCH_PATH_CONF": self.folder / "config",
        }
        return [self.home / "bin/opensearch", *self.settings()], environment

    def answers(self) -> bool:
        return self._get("/_cluster/health?wait_for_status=yellow&timeout=5s")


class Elasticsearch(OpenSearch):
    """Elastic's own small distribution for integration tests. A name that ends in `-tls` gets TLS and a login."""

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def certificate(self) -> Path | None:
        return self.home / "config/certificate.pem" if self.name.endswith("-tls") else None

    @property
    def url(self) -> str:
        return super().url.replace("http", "https") if self.certificate else super().url

    def install(self) -> None:
        conda(self.programs, "openjdk=21")
        artifact = f"org.elasticsearch.distribution.integ-test-zip:elasticsearch:{self.version}:zip"
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy"
        run("mvn", "-q", goal, f"-Dartifact={artifact}", f"-DoutputDirectory={self.programs}", cwd=self.programs)

    def _environment(self) -> dict[str, Any]:
        return {"ES_JAVA_HOME": f"{self.programs}/lib/jvm", "ES_JAVA_OPTS": JAVA_OPTIONS}

    def prepare(self) -> None:
        with zipfile.ZipFile(self.programs / f"elasticsearch-{self.version}.zip") as archive:
            archive.extractall(self.folder)
        (self.folder / f"elasticsearch-{self.version}").rename(self.home)
        for program in (self.home / "bin").iterdir():
            program.chmod(0o755)
        if self.certificate:
            subject = ("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
            files = ("-keyout", self.home / "config/key.pem", "-out", self.certificate)
            run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
            user = ("useradd", LOGIN[0], "-p", LOGIN[1], "-r", "superuser")
            run(self.home / "bin/elasticsearch-users", *user, env=os.environ | self._environment())

    def command(self) -> tuple[list[object], dict[str, object]]:
        security = ["enabled=false"]
        if self.certificate:
            tls = ("enabled=true", "key=key.pem", f"certificate={self.certificate.name}")
            security = ["enabled=true", *(f"http.ssl.{each}" for each in tls)]
        settings = self.settings() + [f"-Expack.security.{each}" for each in security]
        return [self.home / "bin/elasticsearch", *settings], self._environment()

    def answers(self) -> bool:
        if not self.certificate:
            return super().answers()
        context = ssl.create_default_context(cafile=self.certificate)
        login = f"Basic {base64.b64encode(':'.join(LOGIN).encode()).decode()}"
        return self._get("/_cluster/health?wait_for_status=yellow&timeout=5s", context, Authorization=login)


class Solr(Server):
    @property
    def url(self) -> str:
        return f"{super().url}/solr"

    def install(self) -> None:
        conda(self.programs, f"apache-solr={self.version}")

    def prepare(self) -> None:
        shutil.copytree(self.programs / "libexec/apache-solr/server/solr", self.data)

    def command(self) -> tuple[list[object], dict[str, object]]:
        standalone = ["--user-managed"] if self.version.startswith("10.") and "cloud" not in self.name else []
        environment: dict[str, object] = {
            "SOLR_JAVA_HOME": self.programs / "lib/jvm",
            "SOLR_JAVA_MEM": JAVA_OPTIONS,
            "SOLR_LOGS_DIR": self.folder / "logs",
            "SOLR_PID_DIR": self.folder,
            "STOP_PORT": self.ports[1],
        }
        solr = self.programs / "libexec/apache-solr/bin/solr"
        return [solr, "start", "-f", "-p", self.ports[0], "--solr-home", self.data, *standalone], environment

    def answers(self) -> bool:
        return self._get("/admin/info/system")


SERVERS = {
    name: kind(name, package, version)
    for name, kind, package, version in (
        ("elasticsearch7", Elasticsearch, "elasticsearch", "7.17.28"),
        ("elasticsearch8", Elasticsearch, "elasticsearch", "8.19.4"),
        ("elasticsearch9", Elasticsearch, "elasticsearch", "9.1.4"),
        ("elasticsearch9-tls", Elasticsearch, "elasticsearch", "9.1.4"),
        ("opensearch", OpenSearch, "opensearch", "3.5.0"),
        ("solr", Solr, "solr", "10.0.0"),
        ("solrcloud", Solr, "solr", "10.0.0"),
        ("solr9", Solr, "solr", "9.10.1"),
        ("postgresql", PostgreSQL, "postgresql", ""),
        ("mariadb", MariaDB, "mariadb", ""),
        ("mysql", MySQL, "mysql", ""),
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("install", "start", "stop"))
    parser.add_argument("names", nargs="+", choices=SERVERS, metavar="NAME", help=", ".join(SERVERS))
    args = parser.parse_args()
    os.umask(0o022)  # The servers' user must be able to read their programs.
    failed = False
    with ThreadPoolExecutor() as pool:
        work = {}
        for name in dict.fromkeys(args.names):
            server = SERVERS[name]
            try:
                if args.action != "stop":
                    server.ensure_installed()  # One at a time, as they share a package cache.
                if args.action != "install":
                    work[name] = pool.submit(getattr(server, args.action))
            except ServerError as error:
                failed = True
                print(f"{name} cannot be installed. {error}", file=sys.stderr)
        for name, future in work.items():
            if problem := future.exception():
                failed = True
                print(f"{name}: {problem}", file=sys.stderr)
            elif args.action == "start":
                print(name, SERVERS[name].url)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
