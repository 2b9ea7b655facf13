"""Takes a user's models and other objects through a trace."""
