"""A clone as a namespace of a cluster: a pod for each replica, and the hub's behind a Service for each name."""
