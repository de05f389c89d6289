from replaymap.cli.main import main

main()
