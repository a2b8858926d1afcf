"""What each adapter adds to a direct call of its library, on one thread at 512 px.

python tests/benchmarks/adapters.py IMAGE0 IMAGE1 [MATCHER ...]

Both sides start from the same RGB arrays, run the same networks and end with NumPy points. They take turns, and the
fastest of each side's calls counts. A matcher that is named but lacks its checkpoints gets random ones.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import cv2
import numpy as np
from PIL import Image

from matchbench.matchers.catalogue import resolve, survey
from matchbench.matchers.loaded import load
from matchbench.tasks.images import resize

SECONDS, LEAST_TURNS = 5, 8


def opencv(adapter, images):
    found = [
        adapter.extractor.detector.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None) for image in images
    ]
    binary = found[0][1].dtype == np.uint8
    descriptors = [d if binary else np.sqrt(d / d.sum(axis=1, keepdims=True)) for _, d in found]
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING if binary else cv2.NORM_L2)
    forward, backward = (
        {a.queryIdx: a.trainIdx for a, b in matcher.knnMatch(*order, k=2) if a.distance < 0.8 * b.distance}
        for order in (descriptors, descriptors[::-1])
    )
    return np.array([found[0][0][i].pt + found[1][0][j].pt for i, j in forward.items() if backward.get(j) == i])


def colmap(adapter, images):
    found = [
        adapter.extractor.detector.extract_from_uint8_array(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) for image in images
    ]
    pairs = adapter.feature_matcher.matcher_for(max(len(found[0][0]), len(found[1][0]))).match(*found[0], *found[1])
    return np.array([(found[0][0][i].x, found[0][0][i].y, found[1][0][j].x, found[1][0][j].y) for i, j in pairs])


def kornia(name):
    import torch

    def describe(model, tensor):
        if name == "xfeat-lighterglue":
            found = model.detectAndCompute(tensor)[0]
        else:
            found = vars((model(tensor, 2048, pad_if_not_divisible=True) if "disk" in name else model(tensor))[0])
        size = torch.tensor([tensor.shape[:1:-1]])
        return {
            "keypoints": found["keypoints"][None].float(),
            "descriptors": found["descriptors"][None],
            "image_size": size,
        }

    @torch.inference_mode()
    def call(adapter, images):
        if "glue" not in name and name != "xfeat":
            greys = [cv2.resize(cv2.cvtColor(i, cv2.COLOR_RGB2GRAY), adapter.network_size(i.shape)) for i in images]
            found = adapter.model({f"image{n}": torch.from_numpy(g)[None, None] / 255 for n, g in enumerate(greys)})
            return np.hstack([found["keypoints0"], found["keypoints1"]])
        tensors = [torch.from_numpy(image)[None].permute(0, 3, 1, 2) / 255 for image in images]
        if name == "xfeat":
            return np.hstack(adapter.extractor.model.match_xfeat(*tensors))
        found = [describe(adapter.extractor.model, tensor) for tensor in tensors]
        pairs = adapter.feature_matcher.model({"image0": found[0], "image1": found[1]})["matches"][0]
        return np.hstack([found[side]["keypoints"][0, pairs[:, side]] for side in (0, 1)])

    return call


def compare(name, images, scratch):
    if any(found.ready for found in survey() if found.name == name):
        ready = resolve(name)
    else:
        sys.path.append(str(Path(__file__).parents[1]))
        from matchers.random_weights import with_random_weights

        ready = with_random_weights(name, scratch)
    running = load(ready, "cpu", ready.info.precisions[0], threads=1)
    direct = {"orb": opencv, "sift": opencv, "sift-colmap": colmap}.get(name) or kornia(name)
    calls = (lambda: direct(running.matcher, images), lambda: running.match_in_place(*images).points)
    counts = [len(call()) for call in calls]
    seconds = ([], [])
    while len(seconds[0]) < LEAST_TURNS or sum(map(sum, seconds)) < SECONDS:
        for call, taken in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            taken.append(time.perf_counter() - start)
    library, adapter = (1000 * min(taken) for taken in seconds)
    print(f"{name:17} direct {library:7.1f} ms  adapter {adapter:7.1f} ms  {adapter / library - 1:+6.1%} {counts}")


if __name__ == "__main__":
    pair = [resize(Image.open(path).convert("RGB"), 512) for path in sys.argv[1:3]]
    direct_call_known = [
        found.name
        for found in survey()
        if found.ready and found.name not in ("dkm", "mast3r", "roma", "aliked", "disk", "xfeat-star", "clidd")
    ]
    for matcher_name in sys.argv[3:] or direct_call_known:
        with tempfile.TemporaryDirectory() as folder:
            compare(matcher_name, pair, Path(folder))
