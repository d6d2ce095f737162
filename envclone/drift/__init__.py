"""How a project differs from production, as exported to a file. Nothing here connects anywhere."""
