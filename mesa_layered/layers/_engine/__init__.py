"""The engine that lays a stack out as arrays and runs its layers in compiled code."""
