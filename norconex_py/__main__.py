import sys

from norconex_py.cli.main import main

sys.exit(main())
