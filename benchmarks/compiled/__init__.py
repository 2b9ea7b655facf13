"""What the real TPU and GPU compilers make of the ops, on a host with neither chip."""
