"""The state of every profile under a Hermes root."""
