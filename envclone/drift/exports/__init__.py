"""Each format of export, read into a Production."""
