"""Installs norconex-py into `.venv`, and crawls the demo site."""

import subprocess
import sys

from environment import prepare

sys.exit(subprocess.call([prepare(), "-m", "norconex_py", "demo", *sys.argv[1:]]))
