"""The stated limits of the product."""

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_TRANSCRIPT_BYTES = 2 * 1024 * 1024 * 1024
MAX_ROW_BYTES = 128 * 1024 * 1024
"""Of a line in a transcript."""
MAX_JSON_DEPTH = 200
MAX_SHOWN_FINDINGS = 1000
