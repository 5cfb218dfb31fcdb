"""Live files as a person works on them: looks, bases, the guarded save and history."""
