"""Approved, evidenced and reversible memory for Hermes agents."""

__version__ = "0.2.0"
