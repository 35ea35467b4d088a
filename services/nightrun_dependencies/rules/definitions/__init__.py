"""What a change of definitions does to the night."""
