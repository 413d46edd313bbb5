"""From the messages of a meeting to its minutes."""
