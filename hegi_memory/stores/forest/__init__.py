"""The Memory Forest file format, which three stores share."""
