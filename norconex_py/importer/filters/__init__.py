"""Handlers that keep or reject a document. Their tests are those of `conditions`."""
