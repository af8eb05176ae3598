"""What a crawler keeps between runs."""
