"""Connectionist temporal classification: the loss, and the greedy decoder."""
