"""Images: their files, their rows of pixels, and digits as people draw them."""
