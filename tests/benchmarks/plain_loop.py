"""The loop that matchbench is timed against: for each configuration and pair, load, resize, extract, match, score.

    python tests/benchmarks/plain_loop.py PAIRS.txt RESOLUTIONS opencv|usac OUT.csv MATCHER...

It reads a 38-column list without rotations, leaves every library its default threads, and takes only the learned
matchers' loaded networks from matchbench.
"""

import csv
import re
import sys
from pathlib import Path

import cv2
import numpy as np
from PIL import Image


def classical(name):
    settings = dict(re.findall(r"(\w+)=([\d.]+)", name))
    name, ratio = name.partition("[")[0], float(settings.get("ratio", 0.8))
    features = int(settings.get("features", 2048 if name == "orb" else 4096))
    detector = cv2.ORB_create(features) if name == "orb" else cv2.SIFT_create(features, 4, 0.0067)
    matcher = cv2.BFMatcher(cv2.NORM_HAMMING if name == "orb" else cv2.NORM_L2)

    def extract(image):
        keypoints, descriptors = detector.detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)
        if name == "sift" and keypoints:
            descriptors = np.sqrt(descriptors / np.maximum(descriptors.sum(1, keepdims=True), 1))
        return np.float32([keypoint.pt for keypoint in keypoints]).reshape(-1, 2), descriptors

    def passing(query, train):
        return {
            m.queryIdx: m.trainIdx for m, n in matcher.knnMatch(query, train, k=2) if m.distance < ratio * n.distance
        }

    def match(image0, image1):
        (points0, descriptors0), (points1, descriptors1) = extract(image0), extract(image1)
        if min(len(points0), len(points1)) < 2:
            return points0[:0], points1[:0]
        forward, backward = passing(descriptors0, descriptors1), passing(descriptors1, descriptors0)
        mutual = [i for i, j in forward.items() if backward.get(j) == i]
        return points0[mutual], points1[[forward[i] for i in mutual]]

    return match


def learned(name):
    from matchbench.matchers.catalogue import resolve
    from matchbench.matchers.loaded import load

    running = load(resolve(name), "cpu", "fp32")
    return lambda image0, image1: np.hsplit(running.match(image0, image1).points, 2)


def load_image(path, K, resolution):
    image = Image.open(path).convert("RGB")
    size = [round(side * resolution / max(image.size)) for side in image.size]
    scale = np.divide(size, image.size)
    focal, centre = K.diagonal()[:2] * scale, (K[:2, 2] + 0.5) * scale - 0.5
    return np.array(image.resize(size, Image.BILINEAR)), focal, centre


def pose_error(points0, points1, threshold, T_0to1, estimator):
    if len(np.unique(np.hstack([points0, points1]), axis=0)) < 5:
        return np.inf
    try:
        f, method = (1, cv2.RANSAC) if estimator == "opencv" else (1 / threshold, cv2.USAC_ACCURATE)
        stacked, mask = cv2.findEssentialMat(
            points0 * f, points1 * f, np.diag([f, f, 1.0]), method, 0.99999, threshold * f
        )
    except cv2.error:
        return np.nan  # matchbench tries again here, so the pair is left out of the comparison
    best, error = 0, np.inf
    for E in [] if stacked is None else stacked.reshape(-1, 3, 3):
        count, R, t, *_ = cv2.recoverPose(E, points0, points1, np.eye(3), distanceThresh=1e9, mask=mask.copy())
        if count > best:
            turn = np.linalg.norm(cv2.Rodrigues(R.T @ T_0to1[:3, :3])[0])
            swing = np.arccos(min(1, abs(t.ravel() @ T_0to1[:3, 3]) / np.linalg.norm(T_0to1[:3, 3])))
            best, error = count, np.degrees(max(turn, swing))
    return error


def main(source, resolutions, estimator, out, *matchers):
    rows = [["matcher", "resolution", "pair", "matches", "pose_error"]]
    for name in matchers:
        match = classical(name) if name.partition("[")[0] in ("orb", "sift") else learned(name)
        for resolution in map(int, resolutions.split(",")):
            for pair, line in enumerate(Path(source).read_text().splitlines()):
                name0, name1, _, _, *numbers = line.split()
                K0, K1, T_0to1 = np.split(np.float64(numbers), [9, 18])
                image0, focal0, centre0 = load_image(Path(source).parent / name0, K0.reshape(3, 3), resolution)
                image1, focal1, centre1 = load_image(Path(source).parent / name1, K1.reshape(3, 3), resolution)
                points0, points1 = match(image0, image1)
                normalised = (points0 - centre0) / focal0, (points1 - centre1) / focal1
                error = pose_error(*normalised, 4 / (focal0.sum() + focal1.sum()), T_0to1.reshape(4, 4), estimator)
                rows.append([name, resolution, pair, len(points0), error])
    with Path(out).open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
