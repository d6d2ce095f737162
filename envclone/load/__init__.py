"""Files into the model, each value with its file and line."""
