"""Getting bytes from servers."""
