"""How an order passes through its chain."""
