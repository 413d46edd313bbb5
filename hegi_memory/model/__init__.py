"""Plain data and the reply grammar. Standard library only, so the hooks can use it."""
