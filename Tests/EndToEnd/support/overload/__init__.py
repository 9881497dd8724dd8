"""What it takes to overload a server, and to watch over it meanwhile."""
