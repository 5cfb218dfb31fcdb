"""The rules that only a session with a dialect has."""
