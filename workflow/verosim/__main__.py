"""`python -m verosim`, the same as the command."""

from verosim.cli import main

if __name__ == "__main__":
    main()
