"""Rewrite rules, a module for each family of components. All are imported when a config is loaded."""

# The crawler's own rules are registered first, as the others build on the slots that they put in place.
from norconex_py.config.dialects.spellings import crawler  # noqa: F401
