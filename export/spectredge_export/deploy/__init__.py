"""Getting a model onto a board, over ssh or in an archive. Needs only the plain install."""
