"""How commands reach the gateway's rules, by HTTP or by the topic."""
