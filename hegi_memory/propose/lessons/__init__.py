"""Lessons: sweeping quiet sessions, and the digest that proposes what was found."""
