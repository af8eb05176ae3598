from tests.support.traps import installation  # noqa: F401
