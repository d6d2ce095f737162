"""Recognising AWS calls, and failing them in their own protocols."""
