"""Handlers that change the fields of a document, and leave its content alone."""
