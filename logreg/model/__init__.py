"""This package fits the run and the final model, saves a model, and predicts new rows.

- `run` and `final_fit` fit a model, with help from `penalty` and `separation`.
- `fitted`, `saved` and `inputs` hold the result.
- `file`, `file_format` and `migrations` write and read the model file.
- `features` turns new values into a model's features. `scoring` uses it for a file of new rows, and
  `external_test_set` for a second file of test rows.
- `row_notes` explains each doubtful row to the user, and `known_outcomes` collects any true
  outcomes that the new rows have.
"""
