"""The static proof that what one side sends, the other accepts."""
