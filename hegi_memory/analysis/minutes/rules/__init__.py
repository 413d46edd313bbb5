"""The `rules` engine: it recognises ways of speaking, and quotes what was said."""
