"""All that knows Hermes's context, files and schema."""
