"""From the source notebooks to the Plan of an assignment. Start at `plan`, then `records`.

`plan` takes the source through these in order:

    config      the course and its folders; `settings` refuses what glkit cannot honour
    conversion  runs the next three, and caches the result on disk
    source      takes each notebook through nbgrader's preprocessors
    supporting  sorts the other files into public, stubbed and hidden ones, by their `mentions`
    leaks/      what would give a secret away; `faults` has all other reasons not to release
    released    keeps to what students were given; `autotests` does so for generated tests, and
                `handed_in` stands in for a missing release/
    assembly    makes the records, which get their `kernel` and their `data` folders

These read a cell without running it: `python` and `cells` (names), `imports` and `requirements`
(libraries), `variants` (listed mistakes) and `mark_scheme` (rubric items).
`judged` loads a gl.checks test, and `bundle` writes notebooks and zips.
"""
