"""The weekly report: what it says, and sending it."""
