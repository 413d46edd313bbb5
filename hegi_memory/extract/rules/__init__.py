"""Reading with no model."""
