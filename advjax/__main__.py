from advjax.cli import app

app(prog_name="advjax")
