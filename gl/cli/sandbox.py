"""Commands about confinement."""
