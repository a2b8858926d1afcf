"""Public data sets: what they are, how they are fetched, and how their files become pairs."""
