"""Decides whether a run of a flow is confirmed: whether its checks showed that its work was done."""

from dataclasses import dataclass

from tabyard.features.flows.flow_format import ACTING_VERBS, ENTERING_VERBS, FlowStep


@dataclass
class Evidence:
    """What a step's checks found that the step itself caused. What was so before the step is no evidence."""

    # An expected text appeared, or a download finished.
    has_result: bool = False
    # The expected request was answered.
    has_request: bool = False
    # The expected page was loaded.
    has_page: bool = False
    # The site answered a write, whether or not a check names it.
    has_written: bool = False
    # Why the step may have failed although its checks passed.
    doubt: str = ""


class Confirmation:
    """Follows the steps of a run. One that only prepares, such as typing, is confirmed by the step that submits."""

    def __init__(self) -> None:
        # The last action that nothing has confirmed yet, with its index.
        self._open: tuple[int, FlowStep] | None = None
        self._has_entered_data = False
        # Whether a checked write has sent all that was entered. Steps after that, such as "Close", need no check.
        self._is_saved = False
        self._doubt = ""

    @property
    def open_step(self) -> int | None:
        return self._open[0] if self._open else None

    @property
    def unchecked(self) -> str:
        """Why the run is not confirmed, as a sentence. Empty if it is."""
        if self._doubt or not self._open:
            return self._doubt
        return f"Nothing checked that step {self._open[0] + 1} had its effect."

    def add(self, index: int, step: FlowStep, evidence: Evidence) -> None:
        if evidence.doubt and not self._doubt:
            self._doubt = f"After step {index + 1}, {evidence.doubt}"
        if step.do not in ACTING_VERBS:
            if evidence.has_result:
                self._open = None
            return
        # Following a link, as to log out, says nothing of whether the Save before it worked.
        follows_submit = self._has_entered_data and self._open and self._open[1].do not in ENTERING_VERBS
        if step.enters_data:
            self._has_entered_data, self._is_saved = True, False
        if evidence.has_result or evidence.has_request or (evidence.has_page and evidence.has_written):
            self._open = None
            self._is_saved |= evidence.has_request and evidence.has_written
        elif evidence.has_page:
            if step.enters_data or not follows_submit:
                self._open = None
        elif not self._is_saved or evidence.has_written or step.expect.request:
            self._open = index, step


def unconfirmed_step(steps: list[FlowStep]) -> int | None:
    """The index of the step that would leave a run unchecked even if every check passed."""
    confirmation = Confirmation()
    for index, step in enumerate(steps):
        expect = step.expect
        has_text = bool(expect.text or expect.shows or expect.may_show)
        evidence = Evidence(
            has_result=has_text or expect.download or step.awaits_result or expect.returns is not None,
            has_request=bool(expect.request),
            has_page=bool(expect.url or expect.leaves),
            has_written=bool(expect.request) and not expect.request.startswith("GET "),
        )
        confirmation.add(index, step, evidence)
    return confirmation.open_step
