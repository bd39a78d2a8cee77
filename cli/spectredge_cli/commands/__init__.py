"""One module a command, each with a `command` and imported only when it is called."""
