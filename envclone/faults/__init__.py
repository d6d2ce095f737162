"""Every kind of fault, as a frozen value that decides. Standard library only."""
