"""Leaves a message in the table from which the gateway that decides takes it."""

HANDED = "nightrun_handed"
HAND = f"WITH put AS (INSERT INTO gateway.relayed (id, message) VALUES ($1, $2)) SELECT pg_notify('{HANDED}', $1)"
"""Takes a new id, and the encoded message."""
