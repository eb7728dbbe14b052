"""From a job to a report, with no database. In the order of the calls:

workers    hands jobs to a `pool` on this machine, or to a `cluster`
student    takes one job through intake, and each notebook through a `session`
execute    runs one cell, and scores a plain test or has the `judge` try the answer
graded     builds the graded notebook, which `inert`, `html` and `markdown` make safe to show
"""
