"""The twenty measures, one module for each way in which an AI system fails."""
