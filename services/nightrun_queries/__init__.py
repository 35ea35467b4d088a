"""The read side: every question about the scheduler's state is answered here, and nothing is changed."""
