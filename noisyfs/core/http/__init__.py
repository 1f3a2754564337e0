"""The one HTTP client for services that a user names: an NLU, a recogniser or a language model."""
