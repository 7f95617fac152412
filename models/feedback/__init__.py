"""What a user's likes, dislikes, impressions and stated tastes do to their next list.

They are read from the user's record at each query and change no shared state. So an undo takes
effect exactly, a retrain loses nothing, and nobody's feedback alters another person's list.
"""
