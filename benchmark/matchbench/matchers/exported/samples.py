"""Pairs that belong to no task: scikit-image's public-domain and CC0 photographs, each with a warped copy."""

import numpy as np

from matchbench.matchers.interface import Image

PHOTOGRAPHS = ("astronaut", "coffee", "rocket", "chelsea", "camera", "brick")


def sample_pair(name: str = PHOTOGRAPHS[0], shrink: int = 1) -> tuple[Image, Image]:
    import cv2
    from skimage import data

    image = np.atleast_3d(getattr(data, name)())
    height, width = image.shape[0] // shrink, image.shape[1] // shrink
    image = cv2.resize(np.repeat(image, 3 // image.shape[2], axis=2), (width, height), interpolation=cv2.INTER_AREA)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width, height)
    seen = np.array([(0.16, 0.04), (0.97, 0.18), (0.88, 0.9), (0.03, 0.95)]) * (width, height)
    warp = cv2.getPerspectiveTransform(seen.astype(np.float32), corners.astype(np.float32))
    return image, cv2.warpPerspective(image, warp, (width, height))
