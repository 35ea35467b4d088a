"""Statements that change definitions which are loaded already."""
