"""Intervals that survive a wrong assumption about the noise. `widening.py` has the rule."""
