"""Rewrite rules, a module for each family of components. All are imported when a config is loaded."""
