"""`thetalab check`: a student's own functions for exercises 3 to 5, judged by their numbers.

From the outside in:
- `submissions` finds each student's files, and `marking` gives each function a mark.
- `checking` checks one file. `conventions` finds out how each function expects to be called.
- `exercises` lists the functions. Each step of each has a judge, in `judges` or `curves`.
- `reference` works the exercises out, rightly or with any of the tabled mistakes.
- `student` runs the student's code in a process of its own.
"""
