"""Trials as one page of HTML. The modules work out geometry and words; only the templates write markup."""
