"""What turns the ops that were read into a graph that can run."""
