"""Tests of a document, for `<if>` and for filters."""
