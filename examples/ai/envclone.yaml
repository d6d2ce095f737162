name: ai
