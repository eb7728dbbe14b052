"""From a submission to a grade. `batch.grade` leads through these in order:

    config, source, plan    the course, and what its source notebooks ask for
    submitted               one student's folder as a Job
    intake/                 the Job lined up with the source, as a Submission
    run/                    its cells run in the sandbox/ and judged, as a Report
    gradebook/              the Report stored, and where the student then stands

`records` defines what passes between them, and `deadlines` what late work loses.
"""
