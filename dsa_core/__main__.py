"""`python -m dsa_core` is the `dsa` command."""

from dsa_core.cli import main

if __name__ == "__main__":
    main()
