"""What runs in the subprocess that reads models, under the service's own Python (3.9 or later) and pydantic.

envclone may not be installed there, so these modules import each other relatively, and nothing else of ours.
"""
