"""From the records of a topic to the changes that they make."""
