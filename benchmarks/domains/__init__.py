"""Model-written assistants whose values have near neighbours, and their requests as heard."""
