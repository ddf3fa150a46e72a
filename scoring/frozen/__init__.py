"""Frozen: all that a seal's figures come from. To change one, add a method to ../methods.py."""
