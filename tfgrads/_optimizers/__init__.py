"""TensorFlow's optimizers, for optax."""
