"""`verify`: its checklist, and the checks that replay does not make."""
