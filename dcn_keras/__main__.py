"""Entry point of `python -m dcn_keras`."""

from dcn_keras.cli.main import main

main()
