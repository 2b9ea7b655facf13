"""Whole training steps of models that know nothing of tfgrads."""
