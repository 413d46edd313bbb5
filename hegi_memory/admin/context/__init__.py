"""The context sidecar: checkpoints of sessions, packets that resume them, and their search."""
