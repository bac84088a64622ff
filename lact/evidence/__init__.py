"""The facts that a prompt shows."""
