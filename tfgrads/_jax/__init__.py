"""All use of JAX's unstable interfaces and of its version numbers."""
