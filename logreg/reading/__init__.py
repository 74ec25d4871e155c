"""From a file to a table: a schema is guessed once, and from then on cells are only parsed."""
