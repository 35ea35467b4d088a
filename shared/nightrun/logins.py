"""What `nightrun login` and the gateway agree on."""

LOGIN_PREFIX = "nr_login_"
"""Of the token that a terminal makes for itself, and that a person then approves."""
