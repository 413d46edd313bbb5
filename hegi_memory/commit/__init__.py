"""Stage 5: an approved change reaches its store, once."""
