"""Tools for the person who runs it."""
