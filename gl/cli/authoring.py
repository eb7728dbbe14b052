"""Commands for writing exercises."""
