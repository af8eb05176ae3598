"""Install, start and stop real search engines and databases for the tests, on loopback. Linux only.

They live in $NORCONEX_TEST_SERVERS, by default a folder in the temporary one. Each gets a free port and prints its
URL. `stop` discards a server's data and keeps its programs.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from local_servers import SERVERS, ServerError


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
