"""The functions that make or keep a gradient sparse."""
