"""Starts an agent so that its requests pass through the gateway, and changes none of its files."""
