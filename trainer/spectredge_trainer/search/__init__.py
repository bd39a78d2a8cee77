"""Try recipes by cross-validation, and choose among them."""
