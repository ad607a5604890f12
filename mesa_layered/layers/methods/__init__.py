"""The built-in methods that a layer can use to compute its outputs."""
