"""The folder of a local installation, and what it remembers."""
