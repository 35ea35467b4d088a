"""What the readers and writers of every format share."""
