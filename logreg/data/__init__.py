"""From bytes to a table, and from a table to the numbers that are fitted."""
