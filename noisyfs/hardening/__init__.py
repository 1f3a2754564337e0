"""Training data with the ways in which it is misheard added."""
