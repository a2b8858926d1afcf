"""ROS bags, read through rosbags: their topics, images and tf tree."""
