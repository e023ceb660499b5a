def main() -> None:
    import click

    from tabyard.cli.serve import serve

    click.Group("tabyard", [serve])()
