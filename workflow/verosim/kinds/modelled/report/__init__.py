"""A model's tables as its figures and its page both read them."""
