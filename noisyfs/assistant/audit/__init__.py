"""Finds what speech recognition breaks in an assistant's corpus."""
