"""What is done to raw counts before a model sees them, the same for every instrument."""
