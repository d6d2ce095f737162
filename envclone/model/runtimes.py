"""The runtimes that there are. Only names, so that reading a project loads none of them."""

CONTAINER_RUNTIMES = ("docker", "kubernetes")
"""Each is a package in `runtimes/`, whose `runtime.py` has a ContainerRuntime named RUNTIME."""
RUNTIMES = ("process", *CONTAINER_RUNTIMES)
