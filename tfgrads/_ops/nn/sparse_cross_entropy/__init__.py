"""Softmax cross-entropy against integer labels.

A row is summarised by its largest logit and by two sums of exp(logit - largest): the label's own
term, and all the others. Keeping those apart is what preserves a tiny loss and gradient.
"""
