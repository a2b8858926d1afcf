"""Writes ROS bags."""

from contextlib import contextmanager

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from tasks.sources import K

SUFFIXES = {"ros1": ".bag", "mcap": "", "sqlite3": ""}
TF = "tf2_msgs/msg/TFMessage"


class Recorder:
    def __init__(self, writer, ros1):
        self.writer, self.ros1, self.connections = writer, ros1, {}
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        if ros1:
            self.store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))

    def make(self, kind, *values, **fields):
        return self.store.types[kind.replace("/", "/msg/")](*values, **fields)

    def header(self, stamp, frame):
        time = self.make("builtin_interfaces/Time", *divmod(stamp, 10**9))
        return self.make("std_msgs/Header", *[0] * self.ros1, time, frame)

    def write(self, topic, message, arrival):
        kind = message.__msgtype__
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        self.writer.write(self.connections[topic], arrival, serialize(message, kind))

    def image(self, topic, stamp, pixels, encoding, frame="camera", padding=0, height=None, arrival=None):
        """Like all messages here, it arrives later than its stamp, by a delay of its own kind."""
        rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding)))
        size, big = (height or len(pixels), pixels.shape[1]), pixels.dtype.byteorder == ">"
        fields = self.header(stamp, frame), *size, encoding, big, rows.shape[1], rows.ravel()
        self.write(topic, self.make("sensor_msgs/Image", *fields), arrival or stamp + 80_000_000)

    def compressed(self, topic, stamp, data, format="jpeg", frame="camera"):
        fields = self.header(stamp, frame), format, np.frombuffer(data, np.uint8)
        self.write(topic, self.make("sensor_msgs/CompressedImage", *fields), stamp + 80_000_000)

    def info(self, topic, stamp, camera, frame="camera", R=None, P=None, binning=0, roi=(0, 0, 0, 0)):
        P = np.column_stack([K(P or camera), np.zeros(3)])
        matrices = camera.distortion or (0,) * 5, K(camera), np.eye(3) if R is None else R, P
        model = "equidistant" if camera.lens == "fisheye" else "plumb_bob"
        fields = self.header(stamp, frame), camera.height, camera.width, model
        region = self.make("sensor_msgs/RegionOfInterest", *roi, False)
        arrays = (np.array(matrix, float).ravel() for matrix in matrices)
        self.write(topic, self.make("sensor_msgs/CameraInfo", *fields, *arrays, binning, binning, region), stamp + 1)

    def parts(self, T, vector):
        """From a matrix, or from a position and a quaternion."""
        position, turn = T if len(T) == 2 else (T[:3, 3], Rotation.from_matrix(T[:3, :3]).as_quat())
        return self.make(f"geometry_msgs/{vector}", *position), self.make("geometry_msgs/Quaternion", *turn)

    def transform(self, stamp, parent, child, T):
        transform = self.make("geometry_msgs/Transform", *self.parts(T, "Vector3"))
        return self.make("geometry_msgs/TransformStamped", self.header(stamp, parent), child, transform)

    def tf(self, stamp, *links, topic="/tf"):
        message = self.make("tf2_msgs/TFMessage", [self.transform(stamp, *link) for link in links])
        self.write(topic, message, stamp + 3_000_000)

    def pose(self, topic, stamp, T, kind="PoseStamped", parent="world", child="body"):
        header, pose = self.header(stamp, parent), self.make("geometry_msgs/Pose", *self.parts(T, "Point"))
        uncertain = self.make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        if kind == "Odometry":
            twist = self.make("geometry_msgs/Twist", *[self.make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
            speed = self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
            message = self.make("nav_msgs/Odometry", header, child, uncertain, speed)
        elif kind == "TransformStamped":
            message = self.transform(stamp, parent, child, T)
        else:
            message = self.make(f"geometry_msgs/{kind}", header, pose if kind == "PoseStamped" else uncertain)
        self.write(topic, message, stamp + 3_000_000)


@contextmanager
def recording(path, storage="ros1", compression=None):
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        yield Recorder(writer, storage == "ros1")
