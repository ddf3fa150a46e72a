"""The checks of `verify` that replay does not make."""
