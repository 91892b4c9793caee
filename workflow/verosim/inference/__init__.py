"""What is done with any model: maxima, profiles, the bootstrap, checks and comparisons."""
