"""Around the core: blocks of rows, category codes, records, stopping and the optimum.

Every loss, penalty and solver step is the core's own. docs/solvers.md has a map.
"""
