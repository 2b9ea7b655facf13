"""Checks gradients and ports."""
