"""Handlers that make several documents of one."""
