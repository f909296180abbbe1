"""The write path that every change takes: the transaction, rewriting segments, applying notices and erasing."""
