"""Softmax and its logarithm, with the digits of tiny values and gradients kept."""
