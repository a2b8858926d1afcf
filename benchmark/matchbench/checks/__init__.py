"""Checks of the machine and its meters, for `matchbench doctor` and `matchbench check-gpu`."""
