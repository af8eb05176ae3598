"""Components that react to events."""
