"""What can be known of a live file's owner. Nothing here writes to a live file."""
