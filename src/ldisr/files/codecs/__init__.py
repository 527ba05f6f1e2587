"""One module per image format, each with `decode(data) -> Photo` and `encode(photo) -> Parts`.

Each uses the fastest library that gets the format right, and keeps from that library whatever
would make it print to the process's stderr. They are imported when first needed.
"""
