"""Why a plain test failed: the smallest call on which an answer and the model answer differ.

Explaining begins when a report is final, in processes of its own, so it cannot change a score.
The first failure in a notebook has the model answers run once, to make a table of small calls
with their values. Each failing answer is then tried against that table, smallest call first.

The files, by the process that they run in:

    the grader    explainer: keeps the tables; words: an explanation as text and HTML
    a worker      table and failures: its two tasks; replay: a notebook without hidden tests
    the model's   oracle: watches a test's calls, and evaluates small ones. Those come from trees
                  (values in parts), domain (what the inputs have in common) and variants
    a student's   serve: tries calls; difference: what differs, without a value
    several       assertions: what a test claims; calls: makes one call
"""
