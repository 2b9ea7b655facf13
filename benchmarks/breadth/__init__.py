"""Ordinary uses of every public function, raced against TensorFlow and plain JAX."""
