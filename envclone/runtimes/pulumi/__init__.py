"""Pulumi stacks. Only `driver` and `guard` import pulumi, and each runs in a process of its own."""
