"""Native editing: the agent owns its history, and the edits are applied to each request."""
