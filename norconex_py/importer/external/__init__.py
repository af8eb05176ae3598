"""Taggers, transformers and parsers that run a command."""
