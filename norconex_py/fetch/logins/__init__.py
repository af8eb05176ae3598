"""Logging in to sites."""
