"""Live, recording and replay backends, and the ways that clients reach them."""
