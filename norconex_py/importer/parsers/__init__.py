"""Text and fields from each format."""
