"""Stage 1: conversations go into the durable buffer."""
