"""What `check` finds across definitions: faults that no single one shows."""
