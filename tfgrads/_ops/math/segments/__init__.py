"""Reductions over the rows that share a segment id."""
