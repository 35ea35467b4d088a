"""Backfills, which run a job for each of a range of earlier dates."""
