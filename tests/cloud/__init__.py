"""The AWS emulator and its resources, against real ministack."""
