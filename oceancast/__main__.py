from oceancast.cli import main

main()
