"""Replacing HEGI, and handing a home back to it. No other package imports this one."""
