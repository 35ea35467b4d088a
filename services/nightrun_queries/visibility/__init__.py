"""What somebody whose rights are within teams is shown."""
