"""Writes a stored model again, with new values."""
