"""Turning a table's raw cells into a data set, whichever kind of file they came from.

A file's reader gives a `Table` of `Cells`. Start with `pipeline.py`, which takes these steps:

| Step | Modules | May it guess? |
|---|---|---|
| Find and read the label | `label_column`, `label_values` | Yes |
| Propose the other roles | `propose`, with `kinds`, `left_out` and `headings` | Yes |
| Find times and subjects | `dependence` | Yes |
| For a later file, in place of those three | `matching`, `frames` | Only how values are spelt |
| Parse | `parse`, with `numbers`, `dates` and `categories` | Never |
| Check | `check` | Yes, but it changes nothing |

A guess may parse a value or choose a cautious split. It never takes away what a model could learn.
"""
