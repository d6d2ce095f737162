"""Finding a JSON value that meets a formula, or proving that there is none."""
