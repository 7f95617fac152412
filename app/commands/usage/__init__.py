"""Commands for sending data and asking questions."""
