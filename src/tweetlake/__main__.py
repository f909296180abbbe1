from tweetlake.cli.main import run

run()
