"""Fused batch normalisation. All of TensorFlow's versions share one implementation."""
