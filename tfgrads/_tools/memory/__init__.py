"""Gradients that compute again what others would store."""
