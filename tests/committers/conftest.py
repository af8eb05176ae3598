from tests.support.targets import target  # noqa: F401
