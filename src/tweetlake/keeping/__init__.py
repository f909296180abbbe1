"""Proving that a lake is whole, copying it, bringing it back, and releasing its ids."""
