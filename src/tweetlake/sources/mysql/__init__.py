"""Tables of posts in a MySQL or MariaDB server."""
