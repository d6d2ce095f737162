"""Pure decisions on what a project's policy permits."""
