"""What runs inside the embedded emulator's process. It knows the insides of the one ministack that is pinned."""

ORDERS_PATH = "/_envclone/"
KEY_HEADER = "x-envclone-key"
KEY_FILE = "key"
"""In the emulator's working folder. Orders name folders of the host, so services must not be able to give them."""
