"""`serve`: one pipeline behind the protocols of Rasa, OpenAI and Wyoming."""
