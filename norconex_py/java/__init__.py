"""Java's conventions as pure functions. This package imports nothing else of ours."""
