"""The measures of AI systems in a trial: checking `observe`, judging them, and aborting on them."""
