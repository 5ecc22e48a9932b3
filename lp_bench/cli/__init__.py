"""The command line. Only this package tunes its own process."""
