"""Random draws. They are plain JAX, and have its gradients."""
