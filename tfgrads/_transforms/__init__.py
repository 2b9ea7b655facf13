"""What traces a whole function, and changes or reports on its program."""
