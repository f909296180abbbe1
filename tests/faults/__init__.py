"""The fault suite. The tests run a little of it, and `make soak` all."""
