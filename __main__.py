"""`python -m scarpline`, which is how torchrun starts it."""

from .cli.main import main

raise SystemExit(main())
