"""Stage 2: what was said becomes proposals."""
