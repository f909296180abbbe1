"""Where bytes come from: files, containers, object stores, databases and live streams."""
