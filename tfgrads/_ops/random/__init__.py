"""Random draws. Those that are not ops are plain JAX, and have its gradients."""
