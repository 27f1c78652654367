from mfwm.cli import main

main()
