"""Runs crawlers."""
