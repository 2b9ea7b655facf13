"""Math ops."""
