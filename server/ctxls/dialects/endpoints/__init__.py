"""What surrounds the messages in each HTTP API: request bodies, replies, usage and errors."""
