"""One module for each kind of source URL, with a `create(target, options)`."""
