"""Puts a built-in matcher together from its parts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from matchbench.files import digest
from matchbench.matchers.checkpoints import CheckpointSource
from matchbench.matchers.exported import backends
from matchbench.matchers.exported.part import ExportedPart, open_graphs
from matchbench.matchers.interface import Settings
from matchbench.matchers.parts import OWN_CHECKPOINT, Extractor, FeatureMatcher, Part, PartCache, SparseMatcher, Stack
from matchbench.matchers.released import RELEASED_IDENTITIES
from matchbench.matchers.settings import Setting, variant_title
from matchbench.records.matcher import Checkpoint, MatcherInfo


class Family:
    """A built-in matcher with all its variants."""

    def __init__(self, *parts: type[Part], exported: Sequence[type[ExportedPart]] = ()) -> None:
        """`exported` has the same parts for the back ends other than torch."""
        self.exported = exported
        self.parts, self.stack, self.sparse = parts, parts[0].stack, len(parts) == 2
        self.title = " + ".join(part.title for part in parts if part.title)
        self.licence = ", ".join(dict.fromkeys(part.licence for part in parts if part.licence))
        self.commercial = next((part.commercial for part in parts if not part.commercial), True)
        self.declared: dict[str, Setting] = {}
        for part in parts:
            self.declared |= {**part.declared, **getattr(part, "requires", {})}
        self.declared |= {part.checkpoint_key: OWN_CHECKPOINT for part in parts if part.published}
        self.declared |= {"backend": backends.SETTING} if exported else {}

    def stack_for(self, settings: Settings) -> Stack:
        if backend := backends.BACKENDS.get(settings.get("backend", "")):
            return backend.stack
        return replace(self.stack, precisions=self.stack.precisions + ("bf16",) * ("torch" in self.stack.modules))

    def sources(self, settings: Settings) -> list[CheckpointSource | str]:
        """Each checkpoint: a published one, or the user's file that takes its place."""
        return [
            (position == 0 and settings[part.checkpoint_key]) or source
            for part in self.parts
            for position, source in enumerate(part.sources(settings))
        ]

    def info(self, family: str, name: str, settings: Settings, checkpoints: Sequence[Checkpoint]) -> MatcherInfo:
        revision = str(sum(part.revision - 1 for part in self.parts) + 1)
        revision += f".{backends.REVISION}" if settings.get("backend") in backends.BACKENDS else ""
        # The name has the settings that were changed, so a new setting does not make stored rows stale.
        identity = digest(name, revision, [checkpoint.sha256 for checkpoint in checkpoints])
        cited = next(part for part in reversed(self.parts) if part.url)
        return MatcherInfo(
            name=name,
            variant_of=family if name != family else None,
            title=variant_title(self.title, family, name),
            spec=name,
            builtin=True,
            revision=revision,
            precisions=self.stack_for(settings).precisions,
            settings={key: value for key, value in settings.items() if value != ""},
            checkpoints=tuple(checkpoints),
            summary=f"{', '.join(part.summary for part in self.parts)}.",
            licence=self.licence,
            commercial=self.commercial,
            url=cited.url,
            paper=cited.paper,
            fixed_identity=RELEASED_IDENTITIES.get((name, revision), identity),
        )

    def part_keys(self, settings: Settings) -> list[str]:
        """Two variants can share a part whose key is the same in both."""
        return [
            digest(part.__name__, [settings.get(key) for key in (*part.declared, part.checkpoint_key, "backend")])
            for part in self.parts
        ]

    def build(
        self, device: str, precision: str, settings: Settings, files: Sequence[Path], cache: PartCache
    ) -> SparseMatcher | Part:
        built, left = [], iter(files)
        for kind, key in zip(self.parts, self.part_keys(settings), strict=True):
            checkpoints = [next(left) for _ in kind.sources(settings)]
            # The same feature matcher may lie behind an extractor on the GPU and one on the CPU.
            built.append(cache.get(key + device + precision, partial(kind, device, precision, settings, *checkpoints)))
            device = built[-1].device  # a feature matcher runs where its extractor does
        match built:
            case Extractor() as extractor, FeatureMatcher() as feature_matcher:
                return SparseMatcher(extractor, feature_matcher)
        return built[0]

    def build_exported(
        self, device: str, precision: str, settings: Settings, folders: Sequence[Path], cache: PartCache
    ) -> SparseMatcher:
        backend, built = backends.BACKENDS[settings["backend"]], list[Any]()
        device = backend.device_for(device)
        for kind, folder in zip(self.exported, folders, strict=True):
            key = digest(str(folder), settings["backend"], device, precision)
            graphs = cache.get(key, partial(open_graphs, backend.runtime, folder, device, precision))
            built.append(kind(device, precision, settings, graphs))
        return SparseMatcher(*built)
