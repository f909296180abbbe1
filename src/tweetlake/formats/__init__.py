"""From records to posts and notices: a module for each platform or tool."""
