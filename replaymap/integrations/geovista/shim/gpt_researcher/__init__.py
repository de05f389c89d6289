"""Stands in for the package of this name: only a regular package hides an installed one."""
