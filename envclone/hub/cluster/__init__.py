"""The hub in a pod. It has one address and no privilege, so a Service for each member leads to ports of its own.

The layout's addresses are then only names for members and replicas. `Roster` maps them to the cluster's.
"""
