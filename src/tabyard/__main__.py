from tabyard.interfaces.cli import main

main()
