"""A quick proof for the plain JSON Schemas that most edges have. It only ever says yes, or nothing."""
