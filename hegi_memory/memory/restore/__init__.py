"""Restoring a backup without replaying history."""
