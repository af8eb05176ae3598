"""Handlers that change the content."""
