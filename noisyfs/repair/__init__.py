"""Mends what speech recognition breaks, from an assistant's own values and phrasing. No torch."""
