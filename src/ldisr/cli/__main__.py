"""`python -m ldisr.cli` is the `ldisr` command."""

from ldisr.cli import main

if __name__ == "__main__":
    main(prog_name="ldisr")
