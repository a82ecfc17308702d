"""Robot logs: MCAP, and ROS 1 and ROS 2 bags. Nothing of ROS itself is needed."""
