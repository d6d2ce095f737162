"""Which of several candidates is best. Nothing here runs a trial or does any I/O."""
