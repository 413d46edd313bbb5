"""Finds what a session can teach: corrections, workarounds, fixed errors and procedures."""
