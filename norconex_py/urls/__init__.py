"""Which URLs belong to a crawl, and how they are spelled."""
