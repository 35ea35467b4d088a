"""Maps, which rename what a load names, so that one set of files serves several environments."""
