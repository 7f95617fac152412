"""Commands for trying Flaneur on one machine."""
