"""Recording plans, importers and exporters."""
