"""Working with a user's model, whatever its kind."""
