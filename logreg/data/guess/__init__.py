"""Everything that is guessed about a table's columns and rows, where the user has not chosen.

`target`, `roles`, `duplicates` and `leakage` weigh the evidence in names and values. `assignment`
combines their findings with the user's choices into `Roles`, with help from `features` and
`role_notes`. Each guess leaves a note, usually with an action that undoes it.
"""
