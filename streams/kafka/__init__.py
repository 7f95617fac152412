"""Topics, and the consumers and producers that reach them."""
