"""The formats: each parses, renders, checks, edits and merges, with no I/O."""
