"""From a table's raw cells to a data set, whichever kind of file they came from.

Start with `pipeline.py`, which takes these steps in order:

| Step | Modules | May it guess? |
|---|---|---|
| Propose | `propose`, `kinds`, `left_out`, `label_column`, `label_values`, `dependence` | Yes |
| Match a later file's columns | `matching` | Only how that file spells its values |
| Parse | `parse`, with `numbers`, `dates`, `categories` | Never |
| Check | `check` | Yes, but it changes nothing |

A guess may parse a value or choose a cautious split. It never takes away what a model could learn.
"""
