"""From a student's files to a Report. docs/code.md has the whole path, and defines the terms.

One submission passes through these in order:

    grader        the Grader, which hands it to a `worker` in a `pool` or a `cluster`
    rehearsal/    before any student: the model answers and the blank release
    student       calls gl.intake, then makes a report for each notebook
    run           the notebook's cells, one by one, and what of their outputs may be shown
    execute       one cell, in a `session` of the sandbox; `scoring` reads a plain test
    sharing/      spares a slow cell of the instructor's, by reusing its result in the rehearsal
    judging/      a plain test again, where the student's code cannot sway it
    owners        whether a lost point is the grader's fault, as when it needs a `newer_python`
    answers       the student's side of each question; `graded` makes the graded notebook
    inert         makes the student's cells harmless to show, with `html` and `markdown`
    explain/      once the scores are fixed: a small call that shows why a plain test failed

`records` defines what they give, and `head_start` begins a pool's imports early. The gradebook also
uses `deadlines`, for what late work loses, and `software`, to tell when to regrade.
"""
