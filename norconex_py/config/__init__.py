"""From the files that a user wrote to the components that run."""
