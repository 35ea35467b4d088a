"""Plays definitions against what another scheduler did, and compares each start."""
