"""What the five teaching kinds share."""
