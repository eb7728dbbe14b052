"""Commands that grade and say where students stand."""
