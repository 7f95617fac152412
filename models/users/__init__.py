"""What is stored for each user, and how it is updated."""
