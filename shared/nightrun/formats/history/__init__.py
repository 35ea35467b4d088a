"""Reads what another scheduler did: the reports of `autorep`, and runs listed as CSV."""
