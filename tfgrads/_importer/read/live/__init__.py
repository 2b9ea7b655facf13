"""Reads models through a running TensorFlow, which nothing else imports."""
