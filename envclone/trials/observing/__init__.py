"""What `observe` reads of a trial and of its control, and the measures of AI systems that follow from it."""
