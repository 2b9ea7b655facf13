"""The ops and functions of sparse tensors."""
