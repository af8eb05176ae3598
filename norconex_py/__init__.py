"""Runs Norconex and Nutch crawler configurations, with no JVM."""
