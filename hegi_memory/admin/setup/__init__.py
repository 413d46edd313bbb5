"""Finding out what `config.yaml` should say, and writing it."""
