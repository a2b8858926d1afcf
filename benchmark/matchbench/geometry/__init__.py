"""Cameras, poses, kinds of task, estimators, errors and AUC: pure functions on arrays."""
