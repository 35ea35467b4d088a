"""Operators' commands. Each rule raises Refused before it changes anything."""
