"""The `spectredge` command: argument parsing and printing."""
