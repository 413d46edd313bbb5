"""Is this new? Asked before a report, and again before a commit."""
