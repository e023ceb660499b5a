"""Browser tasks: JavaScript or HTML that a tool runs in a tab, or in a page that has loaded the bridge script."""
