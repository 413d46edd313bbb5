"""One self-contained, read-only HTML page of all that is kept, waiting and measured."""
