"""A trial's HTTP workload: what a pass is, wherever it is sent from, and the sender that runs beside the hub."""
