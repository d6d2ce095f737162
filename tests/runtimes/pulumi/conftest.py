from tests.support.stacks import pulumi_cli, stacks

__all__ = ["pulumi_cli", "stacks"]
