"""The command line. It parses flags and prints results: all the work is done by the library.

Each module adds its commands to the Typer application in `app`, with the shared `flags`. `main`
gathers them, and turns an error into one line and an exit status.
"""
