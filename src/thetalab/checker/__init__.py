"""`thetalab check`: a student's own functions for exercises 3 to 5, judged by their numbers.

The checker calls a student's function on made-up data, and compares the result with a reference
solution. If they differ, it makes known mistakes in the reference until one gives the same result.

From the outside in:
- `submissions` finds each student's files, and `marking` checks all of them.
- `checking` checks one file. `conventions` finds out how each function expects to be called.
- `exercises` lists the functions and the steps of each, such as its cost and its gradient. A
  "judge", in `judges` or `curves`, is the function that checks one step.
- `reference` is the solution, and `cost_mistakes` and `gradient_mistakes` are the known mistakes.
- `student` runs the student's code in a process of its own.
"""
