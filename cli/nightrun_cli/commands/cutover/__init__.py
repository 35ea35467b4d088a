"""Taking over from another scheduler, and running beside it."""
