"""A language model behind OpenAI's chat protocol."""
