"""One tab and everything done in it: frames, snapshots, selectors, dialogs and screenshots. Start at `tab.Tab`."""
