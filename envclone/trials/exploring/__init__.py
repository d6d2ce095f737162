"""The search for faults that break an experiment. It only decides: its caller runs the trials."""
