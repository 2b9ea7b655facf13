"""Speed for functions that were not written with tfgrads, and reports on what runs."""
