"""The wire protocols. Each is one module, and `registry` lists them."""
