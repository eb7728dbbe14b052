"""Whole commands timed beside stock nbgrader. docs/performance.md gives the method."""
