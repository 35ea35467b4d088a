"""The script that a try's shell runs."""
