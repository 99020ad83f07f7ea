"""Topics: fitted when they are asked for, and read back."""
