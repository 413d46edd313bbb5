"""The stores over a Memory Forest that the user already runs."""
