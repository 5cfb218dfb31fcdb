"""The only code that writes: ledgers, locks, atomic replacement and private files."""
