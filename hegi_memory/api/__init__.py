"""What any door may ask: queries as a given viewer, and requests to the worker."""
