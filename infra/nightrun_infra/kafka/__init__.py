"""Nightrun's own broker, and its topics, users and certificates."""
