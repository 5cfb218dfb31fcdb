"""Conversations in agents' own stores: finding, opening and following them, and writing back.

A saved conversation is opened as a session of the registry, whose history comes from the
transcript in place of a request. So it has the same live file, edits and revisions.
"""
