"""Plain tests in the judge, where the student's code can neither read nor sway them.

A test that the rehearsal found fit runs twice. In the student's process it runs as in any kernel,
which gives the score. Before that it runs in a confined process of its own, the judge, which calls
the answers in a throw-away copy of the student's process. Points that the judge does not confirm
are flagged. So no honest answer can lose by the judge, and no forged pass is final.

A *judged* test, one written with gl.checks, does not come here: it runs in the worker alone.

The files, by the process that they run in:

    the worker    briefs: what the judge takes from the source; judge: passes messages on
                  harmless: which answers need no judge; tricks: for tests that cannot go there
    the judge     testing: runs the test; remote: stand-ins for the student's objects
    the student   serve: does what is asked
    both of them  values: what crosses
"""
