"""Adds the ways in which an assistant's training data is misheard to a copy of it."""
