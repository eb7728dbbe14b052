"""The course's settings, read by both nbgrader and glkit."""

from gl.nbgrader_defaults import set_defaults

c = get_config()  # noqa: F821

# This folder as the course, gradebook.db and exchange/ inside it, and confined grading.
set_defaults(c, __file__)

c.CourseDirectory.course_id = "my-course"

# The zone of `glkit due`, and what late work loses (nothing unless set):
# c.Deadlines.timezone = "Europe/Berlin"
# c.Deadlines.grace_minutes = 15
# c.Deadlines.percent_per_day = 10
# c.Deadlines.max_percent = 50

# What one submission may use:
# c.Glkit.cell_seconds = 30
# c.Glkit.memory_mb = 2048

# On a shared JupyterHub, a folder that every student can write to:
# c.Exchange.root = "/srv/nbgrader/exchange"
