"""A service's use of PostgreSQL."""
