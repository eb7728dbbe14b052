"""Commands that exchange files with a learning management system."""
