from deepmimic.cli.main import main

raise SystemExit(main())
