"""The web console: crawler traps, and crawls as they run."""
