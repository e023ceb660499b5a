from tabyard.cli import main

main()
