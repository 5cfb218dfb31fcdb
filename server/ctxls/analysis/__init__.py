"""Editor features over an immutable snapshot. They know no protocol and do no I/O."""
