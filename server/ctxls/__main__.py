from ctxls.cli import main

main()
