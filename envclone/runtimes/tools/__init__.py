"""Small programs that act beside a service, on the host or in a container, and the keeper's side of each.

The programs are in `programs/`. They are sent as text, so they use only the standard library of Python 3.10.
"""
