"""`python -m tabyard`."""

from tabyard.interfaces.cli import main

main()
