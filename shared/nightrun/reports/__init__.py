"""The typed answers of the read side, which the API, the CLI and the console share."""
