"""What the law and the platforms ask of an archive: withdrawing, dropping and releasing ids."""
