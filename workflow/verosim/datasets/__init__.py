"""Download, read and choose rows."""
