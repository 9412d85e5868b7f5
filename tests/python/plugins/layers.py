"""A local module of mine.py."""

SCALE = 1.0
