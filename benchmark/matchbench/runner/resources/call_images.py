"""The images of each measured call."""

import secrets

import numpy as np

from matchbench.matchers.interface import Image
from matchbench.runner.resources.job import ResourcePair

STRIDE = 127  # in pixels; a prime, so that no regular sample of an image misses the changes
COUNTER_BITS, PROCESS_BITS = 24, 16


class CallImages:
    """A user's matcher may cache by content, so with `distinct` no call sees exactly the image of an earlier one."""

    def __init__(self, distinct: bool) -> None:
        self._distinct, self._count = distinct, 0
        self._process = secrets.randbits(PROCESS_BITS) << COUNTER_BITS  # its cache may be on disk

    def load(self, pair: ResourcePair) -> tuple[Image, Image]:
        """Anew for each call, since a matcher may write to its input."""
        return self.varied(self.originals(pair))

    def originals(self, pair: ResourcePair) -> tuple[Image, Image]:
        return self._marked(np.load(pair.image0), self._process), self._marked(np.load(pair.image1), self._process)

    def varied(self, originals: tuple[Image, Image]) -> tuple[Image, Image]:
        """Copies, unless the matcher is known neither to cache nor to write."""
        if not self._distinct:
            return originals
        self._count += 2
        return self._marked(originals[0].copy(), self._count - 1), self._marked(originals[1].copy(), self._count)

    def _marked(self, image: Image, number: int) -> Image:
        """Each bit of the number changes one pixel in 127 by one grey level."""
        pixels = image.reshape(-1, 3)
        for bit in range(number.bit_length() if self._distinct else 0):
            if number >> bit & 1:
                for channel in pixels[bit + 1 :: STRIDE].T:  # NumPy is slow along short rows
                    channel ^= 1
        return image
