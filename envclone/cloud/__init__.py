"""The AWS emulator and the resources in it."""
