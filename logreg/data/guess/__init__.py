"""Everything that is guessed about a table's columns and rows, where the user has not chosen.

Start at `assignment`, which combines the user's choices with the findings of the other modules:

- `target`, `class_codes` and `positive_class` find what to predict.
- `count_target`, `exposure` and `family` find the model that suits it.
- `counts`, `trials`, `proportions`, `groups`, `duplicates` and `matched_sets` find what a row is.
- `features`, `follow_up` and `leakage` find what to predict from.

A candidate for a role is *certain* if the evidence is strong enough to use it without asking.
Otherwise it is only suggested. Each guess leaves a note, usually with an action that undoes it.
Many of those are in `role_notes` and `family_notes`. The words that names are compared with are in
`reading/vocabulary.toml`.
"""
