"""Bodies for `studies.write_matcher`, with settings whose worth is known."""

# Each variant adds noise of the same size to the exact points, and draws its own for each pair.
EQUALLY_GOOD = """
settings = {"draw": 0}
ranges = {"draw": list(range(40))}

def match(self, image0, image1):
    views = int(image0[0, 0, 0]), int(image1[0, 0, 0])
    random = np.random.default_rng([self.settings["draw"], *views, int(image0[0, 0, 1])])
    return tuple(
        self.exact(view, image.shape) + random.normal(0, 0.15, (80, 2)) for view, image in zip(views, (image0, image1))
    )
"""

# More effort gives less noise and takes longer. The largest crashes.
EFFORT = """
settings = {"effort": 1}
ranges = {"effort": [1, 2, 8, 150, 999]}

def match(self, image0, image1):
    effort, views = self.settings["effort"], (int(image0[0, 0, 0]), int(image1[0, 0, 0]))
    log(effort, os.getpid(), *views)
    if effort == 999:
        os._exit(7)
    time.sleep(effort / 1000)
    random = np.random.default_rng(views)
    return tuple(
        self.exact(view, image.shape) + random.normal(0, 0.6 / effort, (80, 2))
        for view, image in zip(views, (image0, image1))
    )
"""
