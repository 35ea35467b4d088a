"""When a job starts, and what follows from a change of its status."""
