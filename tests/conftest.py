import os

# So that the tests' small cases are shared between threads too.
os.environ.setdefault("LITE_SHARED_CYCLES", "0")
