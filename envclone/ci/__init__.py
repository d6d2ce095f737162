"""`envclone ci`: what a branch changed, the trials that this calls for, and the reports of a CI job."""
