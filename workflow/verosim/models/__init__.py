"""What makes a likelihood of rows. Every model offers inference the interface of `interface.py`."""
