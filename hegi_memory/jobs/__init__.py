"""The durable queue and its worker. It knows nothing of memory."""
