from hegi_memory.cli.main import main

raise SystemExit(main())
