"""What test cells are written with."""
