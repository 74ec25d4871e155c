"""Tools for every layer: errors, notes, formatting, limits, progress and caching."""
