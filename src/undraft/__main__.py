from undraft.cli.app import main

main()
