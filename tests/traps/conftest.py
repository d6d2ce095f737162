from tests.hub.conftest import echo, rig

__all__ = ["echo", "rig"]
