from hypothesis import settings

# No deadline, since the first example of a test may have to compile.
settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60, database=None)
settings.load_profile("quick")
