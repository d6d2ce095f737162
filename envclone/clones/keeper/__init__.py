"""The process that owns one clone: its hub, its services, its faults and its time to live."""
