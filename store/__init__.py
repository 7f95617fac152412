"""Redis: the only code that knows its keys and how state is written to them."""
