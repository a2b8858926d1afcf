"""Searches for the best pipeline within limits, and judges it on pairs that the search has not seen."""
