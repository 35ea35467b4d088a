"""How each attribute of a job becomes a key of the model."""
