"""Crawler traps: lists of patterns for endless URL spaces, and how to find new ones."""
