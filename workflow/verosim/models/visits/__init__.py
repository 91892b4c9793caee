"""Occupancy and abundance: repeated visits to sites, each of which may miss what is there."""
