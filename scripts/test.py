"""Installs norconex-py and its test tools into `.venv`, and runs the tests. Arguments go to pytest."""

import subprocess
import sys

from environment import ROOT, prepare

# More workers than a small machine has cores, as many tests wait for delays and servers.
PYTEST = ["-m", "pytest", "-q", "-n", "4", "--dist", "loadgroup"]

sys.exit(subprocess.call([prepare("dev"), *PYTEST, *sys.argv[1:]], cwd=ROOT))
