"""Sizes well above real use. Past them, input is refused with a message that names the limit."""

MESSAGE_CHARS = 100_000
EXPORT_BYTES = 512 * 1024 * 1024
TRANSCRIPT_BYTES = 8 * 1024 * 1024
JSON_DEPTH = 100
YAML_BYTES = 1024 * 1024
YAML_DEPTH = 32
YAML_NODES = 50_000
WORDING_CHARS = 4_000
"""A person's own wording of a memory."""
