"""Nightrun's own database server, and reaching it without the services."""
