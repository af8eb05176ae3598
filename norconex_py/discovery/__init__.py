"""Finding URLs: sitemaps, links and canonical links."""
