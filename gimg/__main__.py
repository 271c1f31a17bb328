"""`python -m gimg` prints gimg.info()."""

import gimg

print(gimg.info())
