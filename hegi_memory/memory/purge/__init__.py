"""Erases a forgotten memory's text from everything that HEGI keeps."""
