"""For tests that need a program or a server which a machine may lack."""

import os

import pytest


def need(present, reason):
    """Skip the test when something is absent, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
