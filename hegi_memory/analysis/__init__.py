"""Reading conversations, by a model or by rules."""
