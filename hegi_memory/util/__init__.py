"""Small tools that know nothing of memory or Hermes."""
