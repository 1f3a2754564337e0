"""Recognition errors without audio, from a model of how words are misheard."""
