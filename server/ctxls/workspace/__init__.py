"""Live files as a person works on them: their state, bases, the guarded save and history."""
