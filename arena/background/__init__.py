"""The server's cache, threads and fitting process."""
