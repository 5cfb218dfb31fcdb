"""The stated limits of the product."""

MAX_FILE_BYTES = 64 * 1024 * 1024
MAX_JSON_DEPTH = 200
MAX_SHOWN_FINDINGS = 1000
