"""What exists, who owns it, and the journal of trials."""
