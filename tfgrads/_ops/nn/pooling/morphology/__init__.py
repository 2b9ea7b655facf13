"""Dilation and erosion."""
