"""A ROS 1 or ROS 2 bag's topics and messages."""

import re
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from matchbench.errors import UserError
from matchbench.tasks.containers import robot_library
from matchbench.tasks.frame_lists import in_counting_order, series_of

SUFFIXES = (".bag", ".mcap", ".db3")
TF = "tf2_msgs/msg/TFMessage"
RENAMED = {"tf/msg/tfMessage": TF}  # before tf2

if TYPE_CHECKING:
    LocalPath = Path
else:
    LocalPath = type(Path())  # Python 3.11 cannot derive from Path itself


class UriSafePath(LocalPath):
    """rosbags formats a database's path into a URI, in which ?, # and % have meanings."""

    def __format__(self, spec: str) -> str:
        return "".join(quote(letter) if letter in "?#%" else letter for letter in str(self))


class Bag:
    """One bag, or the parts of a split one. It stays open, since opening a compressed bag unpacks it."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, _files(path)
        typesys = robot_library("rosbags.typesys", "a bag")
        ros1 = self.files[0].suffix == ".bag"
        reader = robot_library("rosbags.rosbag1" if ros1 else "rosbags.rosbag2", "a bag").Reader
        # Only standard messages are read, so the definitions in the bag, which may be absent or broken, are not needed.
        types = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
        if ros1:
            types.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
        self._deserialize = types.deserialize_ros1 if ros1 else types.deserialize_cdr
        stack = ExitStack()
        weakref.finalize(self, stack.close)
        parts = [path] if (path / "metadata.yaml").is_file() else self.files
        with self._reading():
            self._readers = [stack.enter_context(reader(UriSafePath(part))) for part in parts]
        self.types, self.counts = dict[str, str](), Counter[str]()
        for connection in (connection for reader in self._readers for connection in reader.connections):
            if connection.msgcount:
                self.types[connection.topic] = RENAMED.get(connection.msgtype, connection.msgtype)
                self.counts[connection.topic] += connection.msgcount

    def topics(self, *kinds: str) -> list[str]:
        """Those that hold messages of these standard types, such as Image."""
        packages = "sensor_msgs", "geometry_msgs", "nav_msgs", "tf2_msgs"
        wanted = {f"{package}/msg/{kind}" for package in packages for kind in kinds}
        return sorted(topic for topic, kind in self.types.items() if kind in wanted)

    def messages(self, topics: Collection[str], arrival: int | None = None) -> Iterator[tuple[str, int, Any]]:
        """Each message's topic, time of arrival in nanoseconds, and content: all, or those of one `arrival`."""
        with self._reading():
            for reader in self._readers:
                if connections := [own for own in reader.connections if own.topic in topics]:
                    stop = None if arrival is None else arrival + 1
                    for connection, time, data in reader.messages(connections, arrival, stop):
                        yield connection.topic, time, self._deserialize(data, self.types[connection.topic])

    def first(self, topic: str) -> Any:
        for _, _, message in self.messages([topic]):
            return message
        raise UserError(f"The bag {self.path} is cut off or damaged: it lists {topic}, but holds no such message.")

    def pick(self, choices: list[str], asked: str | None, what: str, flag: str, otherwise: str = "") -> str:
        """The topic that was asked for, or the only one."""
        found = [topic for topic in choices if not asked or topic.lstrip("/") == asked.lstrip("/")]
        if len(found) == 1:
            return found[0]
        if not choices:
            raise UserError(
                f"{self.path} has no topic of {what}. {otherwise}Its topics are: {self._listed(self.types)}."
            )
        problem = f"has no {what} on {asked!r}" if asked else f"has several topics of {what}"
        raise UserError(f"{self.path} {problem}. Name one with {flag}: {self._listed(choices)}.")

    def _listed(self, topics: Collection[str]) -> str:
        described = (f"{topic} ({self.counts[topic]:,} {self.types[topic].rpartition('/')[2]})" for topic in topics)
        return ", ".join(described) or "none"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (UserError, PermissionError):
            raise
        except Exception as error:  # damage shows as an error of rosbags, SQLite, a decompressor, struct or an assert
            repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(self.files[0].suffix, "sqlite3 .recover")
            raise UserError(
                f"The bag {self.path} cannot be read: it is cut off, damaged or of another kind "
                f"({str(error).rstrip('.') or type(error).__name__}). If the recording was interrupted, `{repair}` can "
                "repair a copy."
            ) from error


def stamp_ns(message: Any) -> int:
    stamp: int = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
    return stamp


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.name.endswith(".bag.active"):
        raise UserError(
            f"{path} is a bag that was cut off while recording. Run `rosbag reindex` and rename it to .bag."
        )
    whole = (path / "metadata.yaml").is_file()
    suffixes = (*SUFFIXES, ".zstd") if whole else SUFFIXES
    held = [path / name for name in in_counting_order([p.name for p in path.iterdir()])] if path.is_dir() else [path]
    files = [file for file in held if file.suffix in suffixes and not file.name.startswith("._")]
    if not files:
        raise UserError(f"{path} is not a bag. Name a {', '.join(SUFFIXES)} file, or the folder of one recording.")
    parts = sorted(int(found[1]) for file in files if (found := re.search(r"_(\d+)$", file.stem)))
    split = len(set(map(series_of, files))) == 1 and len(set(parts)) == len(files)  # as recorders number their parts
    if len(files) > 1 and not whole and not split:
        raise UserError(f"{path} holds different bags: {', '.join(file.name for file in files)}. Name one.")
    return files
