"""Reads graphs and variables, from files or from a running TensorFlow."""
