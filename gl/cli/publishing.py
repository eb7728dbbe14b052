"""Commands that hand an assignment out."""
