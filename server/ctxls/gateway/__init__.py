"""A local HTTP gateway, which gives a live file to any agent whose base URL can be set."""
