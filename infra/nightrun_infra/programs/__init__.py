"""Finding, starting and recognising the programs of an installation."""
