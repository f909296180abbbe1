"""`Lake` and `Selection`, and the declaration of each command that they offer."""
