"""Conventions for a camera's axes, spelt as the directions of x, y and z: ours is rdf, for right, down, forward."""

from itertools import product

import numpy as np

from matchbench.errors import UserError
from matchbench.geometry.arrays import Floats

OURS = "rdf"
DIRECTIONS = {
    "r": ("right", (1, 0, 0)),
    "l": ("left", (-1, 0, 0)),
    "d": ("down", (0, 1, 0)),
    "u": ("up", (0, -1, 0)),
    "f": ("forward", (0, 0, 1)),
    "b": ("back", (0, 0, -1)),
}
NAMED = {"OpenCV": OURS, "OpenGL": "rub", "ROS": "flu", "NED": "frd", "Unity": "ruf", "Unreal": "fru"}


def _matrix(letters: str) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3] = np.transpose([DIRECTIONS[letter][1] for letter in letters])
    return matrix


# Each maps a point from those axes into ours. The named ones come first, and half of all are left-handed.
CONVENTIONS = {
    letters: _matrix(letters)
    for letters in (*NAMED.values(), *map("".join, product(DIRECTIONS, repeat=3)))
    if np.linalg.det(_matrix(letters))
}


def axes_matrix(spelt: str | None) -> Floats:
    """From a convention's name or letters, as --axes takes them."""
    text = (spelt or OURS).lower()
    letters = next((letters for name, letters in NAMED.items() if name.lower() == text), text)
    if letters not in CONVENTIONS:
        raise UserError(
            f"--axes is {', '.join(NAMED).lower()}, or three letters for the directions of x, y and z (right or left, "
            f"down or up, forward or back) such as rub, and not {spelt!r}."
        )
    return CONVENTIONS[letters]


def in_our_axes(T_0to1: Floats, axes: Floats) -> Floats:
    return axes @ T_0to1 @ axes.T


def axes_advice(letters: str) -> str:
    name = next((name for name, own in NAMED.items() if own == letters), "")
    directions = ", ".join(f"{axis} {DIRECTIONS[letter][0]}" for axis, letter in zip("xyz", letters, strict=True))
    return f"{name or 'other'} camera axes ({directions}; add --axes {name.lower() or letters})"
