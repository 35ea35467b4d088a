"""JS7's files, one by one or as an export."""
