"""What dependencies knows: its rows, and the indexes that keep the work for a message small."""
