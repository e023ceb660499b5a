"""Decides whether a run of a script is confirmed: whether an `assert` on the page followed its last write."""

from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class StepEffects:
    """What one of a script's steps was seen to do."""

    # It clicked, typed or did something else that may change the site.
    has_acted: bool = False
    has_entered_data: bool = False
    has_entered_password: bool = False
    # It sent a request such as a POST, or may have.
    has_written: bool = False
    has_navigated: bool = False
    has_downloaded: bool = False
    # A download failed, or was not finished in time.
    has_missed_download: bool = False
    # The script got its result.
    was_read: bool = False


class ScriptConfirmation:
    """Follows the steps and asserts of one run."""

    def __init__(self) -> None:
        # The line of the last action that nothing has confirmed yet.
        self._open_line: int | None = None
        # Whether something was sent since the last confirmation, other than a sign-in. A download says nothing of that.
        self._needs_assert = False
        self._is_signing_in = False
        self._has_read = False
        # Whether the actions of each line brought a file, since the last assert that counted.
        self._downloads: dict[int, set[bool]] = defaultdict(set)
        self._doubt = ""

    @property
    def unchecked(self) -> str:
        """Why the run is not confirmed, as a sentence. Empty if it is."""
        if self._doubt or self._open_line is None:
            return self._doubt
        return f"No assert on the page checked that line {self._open_line} had its effect."

    def add_step(self, line: int, step: StepEffects) -> None:
        self._is_signing_in |= step.has_entered_password
        only_followed_link = step.has_navigated and not step.has_written and not step.has_entered_data
        may_download = step.has_acted and not step.has_entered_data
        if may_download:
            self._downloads[line].add(step.has_downloaded)
        # In a loop, the next file must not make up for one that did not come.
        if step.has_missed_download or (may_download and len(self._downloads[line]) > 1):
            self._open_line, self._needs_assert, self._has_read = line, True, False
        elif step.has_downloaded and not self._needs_assert:
            self._open_line, self._is_signing_in = None, False
        elif step.has_acted and not only_followed_link and not step.has_downloaded:
            self._open_line, self._has_read = line, False
            self._needs_assert |= step.has_written and not self._is_signing_in
            self._is_signing_in &= not step.has_written
        self._has_read |= step.was_read

    def add_assert(self) -> None:
        """One has passed. It counts only if the script has read something since it acted."""
        if self._has_read:
            self._open_line, self._needs_assert, self._is_signing_in = None, False, False
            self._downloads.clear()

    def add_doubt(self, reason: str) -> None:
        """No later assert takes this back."""
        self._doubt = self._doubt or reason
