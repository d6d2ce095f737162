"""The user's files and a clone's volumes, as archives."""
