from rarefind.cli.main import run

run()
