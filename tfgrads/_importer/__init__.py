"""`from_tf` and `compare`. They import TensorFlow only when they are called."""
