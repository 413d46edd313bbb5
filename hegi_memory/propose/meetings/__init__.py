"""Meetings: where they begin and end, and the decisions that they propose."""
