"""Turns fetched bytes into text and fields."""
