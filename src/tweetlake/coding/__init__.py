"""Labels that people give, and the classifier that learns from them."""
