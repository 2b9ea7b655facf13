"""Fourier and cosine transforms, frames, windows and the audio front end."""
