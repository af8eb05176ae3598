"""Rendering pages in a headless browser."""
