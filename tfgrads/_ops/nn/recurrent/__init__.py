"""The fused LSTM and GRU ops.

Each backward pass reads the gates that the forward pass returned. The gates have gradients too,
which is what makes the higher derivatives right.
"""
