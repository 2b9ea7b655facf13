"""Tools that change, inspect and check gradients."""
