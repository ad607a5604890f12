"""Succeed once an address serves a Solara page, or fail after two minutes."""

import sys
import time
import urllib.request

for _ in range(240):
    try:
        with urllib.request.urlopen(sys.argv[1]) as page:
            sys.exit(b"solara" not in page.read())
    except OSError:
        time.sleep(0.5)
sys.exit(f"Nothing answers at {sys.argv[1]}.")
