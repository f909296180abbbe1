"""Files of JSON: finding where each record ends, and which format it has."""
