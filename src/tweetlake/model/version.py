"""The version of tweetlake. Asking the package's metadata would slow every commit."""

VERSION = "0.5.0"
