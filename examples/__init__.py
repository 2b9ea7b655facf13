"""Runnable examples. They are not part of the installed package."""
