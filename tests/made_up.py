"""Studies of made-up figures, from a seed, for the site's tests and benchmark. They are never published."""

from datetime import UTC, datetime
from itertools import product

import numpy as np
from PIL import Image

from matchbench.geometry.camera import Camera
from matchbench.geometry.estimators import Estimator
from matchbench.records.matcher import Checkpoint, MatcherInfo, Observed
from matchbench.records.measurement import Figures, Measurement, PoseTimes, Procedure, Tail
from matchbench.records.platform import Platform
from matchbench.study.examples import shown_pairs
from matchbench.study.schema import Matches, Origin, Resources, Scores, Tuned
from matchbench.study.store import Study
from matchbench.tasks.assemble import Shot, ShotPair, assemble

CREATED = datetime(2026, 1, 1, tzinfo=UTC)
SIDEWAYS = np.column_stack([np.eye(3), [1, 0, 0]])  # so a correspondence is correct if it keeps its row
PROCEDURE = Procedure(
    idle_s=3, first_calls=10, warmup_passes=2, warmup_calls=42, timed_calls=3,
    energy_min_s=6, energy_min_calls=5, sample_period_s=0.1,
)  # fmt: skip


class Maker:
    def __init__(self, root, seed=0):
        self.study = Study.create(root / "study")
        self.images = root / "images"
        self.random = np.random.default_rng(seed)
        self.difficulty = {}
        self.timing = np.random.default_rng([seed, 1])

    def put(self, record):
        self.study.put(record)
        return record

    def task(self, name, pairs=20, size=(160, 120), kind="pose", labels=("",), **about):
        folder = self.images / str(len(self.difficulty))
        folder.mkdir(parents=True)
        camera = Camera(*size, size[0], size[0], size[0] / 2, size[1] / 2)
        shots = [Shot(folder / f"{index}.jpg", camera) for index in range(2 * pairs)]
        for shot in shots:
            blobs = self.random.integers(60, 140, (size[1] // 12, size[0] // 12), np.uint8)
            Image.fromarray(blobs).resize(size, Image.Resampling.BILINEAR).convert("RGB").save(shot.path)
        self.difficulty[name] = self.random.normal(0, 1.2, pairs)
        self.study.set_image_folder(name, folder)
        shift = 0.05 * size[0]  # that of `points`
        marked = np.random.default_rng(0).uniform(0, size[1], (20, 3))[:, [0, 1, 2, 1]]
        references = {"pose": SIDEWAYS, "homography": np.array([[1, 0, shift], [0, 1, 0], [0, 0, 1]]), "points": marked}
        listed = [ShotPair(*shots[2 * n : 2 * n + 2], references[kind], labels[n % len(labels)]) for n in range(pairs)]
        return self.put(assemble(name, folder, listed, kind, **about))

    def matcher(self, name, precisions=("native",), **about):
        weights = (Checkpoint(name="weights.pt", sha256=self.random.bytes(32).hex()),) * ("fp32" in precisions)
        fields = {"title": name, "spec": name, "builtin": True, "revision": "1", "settings": {"features": 2048}} | about
        return self.put(MatcherInfo(name=name, precisions=precisions, checkpoints=weights, **fields))

    def variant(self, family, **settings):
        name = f"{family.name}[{','.join(f'{key}={value}' for key, value in sorted(settings.items()))}]"
        about = {"variant_of": family.name, "title": name.replace("[", " ["), "commercial": family.commercial}
        return self.matcher(name, family.precisions, settings=family.settings | settings, **about)

    def platform(self, name, device="cpu", **about):
        hardware = {"CPU": "Made-up CPU", "Cores": "8"} | ({"GPU": "Made-up GPU"} if device == "cuda" else {})
        return self.put(Platform(name=name, device=device, hardware=hardware, software={"Python": "3.11"}, **about))

    def unit(self, task, matcher, resolution, precision, platform, digest):
        origin = Origin(
            task=task.name, matcher=matcher.name, resolution=resolution, precision=precision, platform=platform.name,
            pairs_digest=digest, matcher_identity=matcher.identity, platform_identity=platform.identity,
            libraries={"numpy": "2"},
        )  # fmt: skip
        seen = {} if precision == "native" else {"dtypes": ("float32",), "network_size": (resolution, resolution)}
        return {"origin": origin, "observed": Observed(device=platform.device, **seen), "created": CREATED}

    def errors(self, task, skill):
        errors = np.exp(self.difficulty[task.name] + self.random.normal(2 - skill, 0.8, len(task.pairs)))
        return np.where(errors > 90, np.inf, errors)

    def scores(self, task, *slot, errors=(), status="ok", most=40, keep="all", estimator="opencv"):
        """`slot` is a matcher, resolution, precision and platform. `keep` is "all", "shown" or "none" of the points."""
        common = self.unit(task, *slot, task.pairs_digest)
        counts = np.random.default_rng(slot[1]).integers(most // 4, most + 1, len(errors))
        correct = (counts * np.random.default_rng(most).uniform(0.2, 0.9, len(errors))).astype(int)
        shares = {column: 0.5 if column == "rotation_error" else 1.0 for column in task.kind.error_columns}
        zeros = (0,) * len(errors)
        unit = Scores(
            **common, status=status, reason="" if status == "ok" else f"Made-up {status}.",
            estimator=Estimator.read(estimator), estimator_version="1", reference_digest=task.reference.digest,
            matches=counts.tolist(), correct=correct.tolist(), inliers=correct.tolist(), dropped=zeros, retries=zeros,
            kind_name=task.kind.name, **{name: np.multiply(errors, share).tolist() for name, share in shares.items()},
        )  # fmt: skip
        if status == "ok" and keep != "none":
            kept = shown_pairs(unit) if keep == "shown" else range(len(errors))
            file = self.study.put_points((p, points(task, p, slot[1], counts[p], correct[p])) for p in kept)
            self.put(Matches(**common, points=file, file=file))
            unit = unit.model_copy(update={"points": file})
        return self.put(unit)

    def resources(self, task, *slot, status="ok", protocol="full", poses=(), **figures):
        """`poses` are the estimators to time. Without any, only medians are stored, as matchbench 0.1 did."""
        measurement = Measurement()
        if status == "ok":
            times = {"opencv": self.random.uniform(5, 90), "poselib": self.random.uniform(2, 9)}
            figures = Figures(valid_pairs=4, **figures)
            measurement = Measurement(figures=figures, procedure=PROCEDURE, estimator_ms=times)
            if poses:
                measurement = measurement.model_copy(update=self.pose_times(task, figures.runtime_ms, poses))
        common, reason = self.unit(task, *slot, task.resource_digest), "" if status == "ok" else f"Made-up {status}."
        return self.put(Resources(**common, status=status, reason=reason, protocol=protocol, measurement=measurement))

    def pose_times(self, task, runtime_ms, labels):
        def around(ms, count):
            return tuple((ms * self.timing.uniform(0.6, 1.8, count)).tolist())

        typical = {label: self.timing.uniform(2, 90 if label == "opencv" else 9) for label in labels}
        return {
            "estimator_ms": {},
            "frame_match_ms": runtime_ms * self.timing.uniform(0.5, 0.8),
            "tail": Tail(digest=task.tail_digest, calls_ms=around(runtime_ms, 20)),
            "pose_times": {
                label: PoseTimes(version="1", pairs_ms=around(ms, 4), tail_ms=around(ms, 20))
                for label, ms in typical.items()
            },
        }

    def costs(self, platform, weight, resolution):
        runtime = weight * (resolution / 128) ** 1.7 * self.random.uniform(1, 3)
        memory = 0.1 + weight * resolution / 4000 * self.random.uniform(1, 2)
        if platform.device == "cpu":
            reason = "No power sensor was found."
            return {"runtime_ms": 8 * runtime, "memory_gib": memory, "memory_scope": "host", "energy_reason": reason}
        return {
            "runtime_ms": runtime, "memory_gib": memory, "memory_scope": "gpu", "host_memory_gib": 1 + memory / 9,
            "torch_memory_gib": memory * self.random.uniform(0.5, 0.9),
            "runtime_spread_ms": runtime * self.random.uniform(0, 0.1),
            "total_memory_gib": 1 + memory if platform.shared_memory else None,
            "energy_j": runtime * self.random.uniform(0.01, 0.2),
            "energy_scope": "CPU and GPU rail" if platform.shared_memory else "GPU board",
        }  # fmt: skip


def points(task, pair, resolution, count, correct):
    """The first `correct` stay on their row, and the others leave it by a third of the image."""
    camera, random = task.geometry(pair, resolution).camera0, np.random.default_rng(pair)
    x0, y0 = random.uniform(0, (camera.width * 0.9, camera.height - 1), (count, 2)).T
    y1 = np.where(np.arange(count) < correct, y0, (y0 + camera.height / 3) % (camera.height - 1))
    return np.column_stack([x0, y0, x0 + camera.width * 0.05, y1]).astype(np.float32)


def full_size(root, tasks=4, copies=1, pairs=100, size=(1280, 720), most=5000):
    """By default 84 configurations on 4 tasks and 4 platforms. `copies` multiplies the matchers."""
    make = Maker(root)
    kinds = [("native",)] * 2 + [("fp32", "mp", "fp16")] * 5 + [("fp32", "mp")] * 2
    matchers = [make.matcher(f"matcher-{i}", kind, commercial=i % 3 > 0) for i, kind in enumerate(kinds * copies)]
    platforms = [make.platform(f"gpu-{i}", "cuda", shared_memory=i > 1) for i in range(4)]
    for task in [make.task(f"task-{i}", pairs, size) for i in range(tasks)]:
        for (rank, matcher), resolution in product(enumerate(matchers), (128, 256, 512, 1024)):
            for precision in matcher.precisions:
                slot = matcher, resolution, precision
                errors = make.errors(task, rank % 9 / 4 + np.log2(resolution / 512) / 2)
                make.scores(task, *slot, platforms[0], errors=errors, most=most, keep="shown")
                for platform in platforms:
                    make.resources(task, *slot, platform, **make.costs(platform, 1 + rank % 9, resolution))
    return make.study.root


def many_variants(root, tasks=10, pairs=100):
    """2,000 configurations on each task: 10 families, each with 49 variants, at 4 resolutions, on one board."""
    make = Maker(root)
    board = make.platform("board", "cuda", shared_memory=True)
    families = [make.matcher(f"family-{index}", commercial=index % 3 > 0) for index in range(10)]
    matchers = [
        (rank, make.variant(family, features=32 * step) if step else family, make.random.normal(0, 0.2))
        for (rank, family), step in product(enumerate(families), range(50))
    ]
    for task in [make.task(f"task-{i}", pairs) for i in range(tasks)]:
        for (rank, matcher, luck), resolution in product(matchers, (128, 256, 512, 1024)):
            slot = matcher, resolution, "native", board
            errors = make.errors(task, rank / 4 + luck + np.log2(resolution / 512) / 2)
            make.scores(task, *slot, errors=errors, keep="none" if matcher.variant_of else "shown")
            make.resources(task, *slot, poses=["opencv"], **make.costs(board, 1 + rank, resolution))
    return make.study.root


def varied(root):
    """Variants and two estimators on three tasks, with ties and gaps. The platform "old" timed only OpenCV's median."""
    make = Maker(root)
    a, b = make.matcher("a"), make.matcher("b", ("fp32", "int8"))
    variants = [make.variant(a, features=64), make.variant(a, features=512), make.variant(b, backend="openvino")]
    slots = [(m, r, p) for m in (a, b, *variants) for r in (128, 512) for p in m.precisions]
    desk, old = make.platform("desk", "cuda", shared_memory=True), make.platform("old")
    skills = make.random.uniform(0, 1.5, len(slots))
    for task in [make.task(name, size=(48, 36)) for name in ("hall", "road", "wood")]:
        tie = make.errors(task, 2.6)
        for index, slot in enumerate(slots):
            if (task.name, index) == ("wood", 6):
                continue
            for estimator, gain in [("opencv", 1), ("usac", 1.5)][: 1 + (index != 4)]:
                errors = tie if index in (3, 5) else make.errors(task, skills[index])
                make.scores(task, *slot, desk, errors=errors / gain, keep="none", estimator=estimator)
            if index == 1:
                make.scores(task, *slot, old, errors=make.errors(task, 1), keep="none")
            poses = ["opencv", "usac"][: 1 + ((task.name, index) != ("road", 2))]
            status = "oom" if (task.name, index) == ("road", 7) else "ok"
            make.resources(task, *slot, desk, status=status, poses=poses, **make.costs(desk, 1 + index, slot[1]))
            if index != 8:
                make.resources(task, *slot, old, **make.costs(old, 1 + index, slot[1]))
    return make.study.root


def back_ends(root):
    """Two families in several back ends and precisions. INT8 loses accuracy, and only the GPU has a power sensor."""
    make = Maker(root)
    task, gpu, cpu = make.task("t", pairs=40, size=(48, 36)), make.platform("gpu", "cuda"), make.platform("cpu")
    xfeat, mine = make.matcher("xfeat", ("fp32", "bf16")), make.matcher("mine", ("fp32", "fp16"), builtin=False)
    few, openvino = make.variant(xfeat, features=512), make.variant(xfeat, backend="openvino")
    exported = [
        (openvino, "fp32"),
        (openvino, "int8"),
        (make.variant(xfeat, backend="openvino", features=64), "fp32"),
        (make.variant(xfeat, backend="tensorrt"), "fp16"),
        (make.variant(xfeat, backend="onnxruntime", features=512), "fp32"),
    ]
    for resolution in (256, 512):
        base = make.errors(task, 1.5)
        for matcher, precision in [(few, "fp32"), *((m, p) for m in (xfeat, mine) for p in m.precisions), *exported]:
            slot, backend = (matcher, resolution, precision), matcher.settings.get("backend")
            errors = base * make.random.lognormal(0, 0.1, 40) * (2 if precision == "int8" else 1)
            make.scores(task, *slot, gpu, errors=errors, keep="none")
            for platform in (gpu, cpu):
                status = "unsupported" if (backend, platform) == ("tensorrt", cpu) else "ok"
                weight = 0.5 if backend in ("onnxruntime", "tensorrt") else 3
                costs = make.costs(cpu if backend == "openvino" else platform, weight, resolution)
                unit = make.resources(task, *slot, platform, status=status, poses=["opencv"], **costs)
                if backend == "openvino":
                    make.put(unit.model_copy(update={"observed": Observed(device="cpu")}))
    return make.study.root


def every_kind(root):
    """A task of each kind, with groups. A variant was tuned on "hall", where it is lucky, and on "wall"."""
    make = Maker(root)
    desk, a, costly = make.platform("desk"), make.matcher("a"), make.matcher("costly")
    variant = make.variant(a, features=64)
    tasks = [
        make.task("hall", 30, labels=("day", "<b>night</b>")),
        make.task("road", 30, labels=("secret", "hidden"), private=True),
        make.task("wall", 30, kind="homography", labels=("illumination", "viewpoint", "viewpoint")),
        make.task("marks", 30, kind="points", dataset="wxbs"),
        make.task("short", 30, kind="homography", sizing="shortest"),
    ]
    for task, matcher, resolution in product(tasks, (a, variant, costly), (128, 512)):
        if matcher is costly and (task.name == "marks" or (task.name, resolution) == ("road", 512)):
            continue
        slot, errors = (matcher, resolution, "native", desk), make.errors(task, resolution / 512)
        if (matcher, resolution) == (variant, 128) and task.name in ("hall", "wall"):
            errors[: 20 if task.name == "hall" else 30] = 0.3
            tuned = {"configuration": (variant.name, 128, "native"), "reference": ("a", 512, "native")}
            held_out = {"held_out": range(20, 30), "shares_images": task.name == "wall"}
            make.put(Tuned(task=task.name, pairs_digest=task.pairs_digest, estimator="opencv", **tuned, **held_out))
        make.scores(task, *slot, errors=errors, keep="shown")
        make.resources(task, *slot, poses=["opencv"], **make.costs(desk, 1, resolution))
    return make.study.root


def awkward(root):
    """A small study with ties, zeros, every state, missing figures, a private task and hostile names."""
    make = Maker(root)
    matchers = [
        make.matcher("classic", commercial=True, licence="BSD", url="javascript:alert(1)"),
        make.matcher("=1+1", title="</script><b>", spec="it's mine.py:M", builtin=False),
        make.matcher("net", ("fp32", "mp", "fp16"), commercial=False, paper="https://example.org/paper"),
    ]
    desk, board = make.platform("desk", "cuda"), make.platform("board", "cuda", shared_memory=True)
    laptop = make.platform("夜间 Nacht")
    street = make.task("street", rendered=True, credit="Made up", poses_from="Exact.")
    secret, hopeless = make.task("../x", private=True), make.task("zero", pairs=6)
    slots = [(m, r, p) for m in matchers for r in (128, 512) for p in m.precisions]
    states = {(512, "fp32"): "oom", (128, "fp16"): "unsupported", (128, "mp"): "failed", (512, "mp"): "not_measured"}
    for task in (street, secret, hopeless):
        tie = make.errors(task, 2.5)
        for index, slot in enumerate(slots):
            errors = tie if slot[1:] in [(512, "fp32"), (512, "mp")] else make.errors(task, index / 6)
            errors = errors + 20 if task is hopeless else errors
            unit = make.scores(task, *slot, desk, errors=errors, keep="shown" if index == 1 else "all")
            if task is street:
                other = {"estimator": Estimator("poselib", 0.5), "translation_error": tuple((errors / 1.5).tolist())}
                make.put(unit.model_copy(update=other))
                if index == 0:
                    make.scores(task, *slot, board, errors=make.errors(task, 1))
            for platform in (desk, board, laptop):
                status = states.get(slot[1:], "ok") if platform is board else "ok"
                costs = make.costs(platform, 1 + index, slot[1])
                if index == 2:
                    costs |= {"memory_gib": None, "memory_scope": None, "memory_reason": "Records were dropped."}
                    costs |= {"warnings": "The GPU was throttled.", "protocol": "quick"}
                if platform is not laptop or index != 3:
                    make.resources(task, *slot, platform, status=status, **costs)
    return make.study.root
