"""Images: rows of pixels, picture files, and digits as people draw them."""
