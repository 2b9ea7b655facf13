"""Fractional max and average pooling."""
