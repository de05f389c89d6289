"""Panoramas, the links between them, and perspective views from them."""
