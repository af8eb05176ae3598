"""Telling what changed, when to look again, and what to do about pages that went bad."""
