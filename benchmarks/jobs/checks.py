"""Jobs whose check compares all of an app's records before and after, so that any other change fails it."""

import re

from benchmarks.jobs.apps import Job


class JobMaker:
    """Makes the jobs of one app. `read_records()` gives its data as {key: {field: value}}."""

    def __init__(self, introduction, read_records):
        self._introduction, self._read_records = introduction, read_records

    def job(self, name, goal, changes, *, number=None, group="first", has_loop=False):
        """`changes` maps a key to None if the record must go, or else to the fields that it must have.

        A field is a value or a function that tests one. `number` is what the model must answer, if anything.
        """
        before = {}

        def begin():
            before.clear()
            before.update(self._read_records())

        def check(answer):
            faults = differences(before, self._read_records(), changes)
            if number is not None and not is_number(answer, number):
                faults.append(f"the answer is {answer!r}, not {number}")
            # This goes to the server's log, for whoever studies a failure.
            print(f"{name}: {'; '.join(faults) or 'done'}", flush=True)
            return not faults

        return Job(name, f"{self._introduction} {goal}", check, group, has_loop, begin)


def differences(before, after, changes):
    """How `after` differs from `before` with `changes` made. A new record's other fields may hold anything."""
    faults = []
    for key in sorted({*before, *after, *changes}, key=str):
        change = changes.get(key, {})
        if change is None or (key not in before and key not in changes):
            if key in after:
                faults.append(f"{key} should not exist")
        elif key not in after:
            faults.append(f"{key} is missing")
        else:
            for field, wanted in (before.get(key, {}) | change).items():
                found = after[key].get(field)
                if not (wanted(found) if callable(wanted) else found == wanted):
                    faults.append(f"{key} has {field}={found!r}")
    return faults


def keyed(pairs):
    """A dict of records, in which a repeated key gets a mark, so that a record made twice shows as one too many."""
    records = {}
    for key, record in pairs:
        while key in records:
            key = (*key, "again")
        records[key] = record
    return records


def is_number(answer, number):
    found = re.findall(r"-?\d+(?:\.\d+)?", answer.replace(",", ""))
    return len(found) == 1 and abs(float(found[0]) - number) < 0.005


def containing(*parts):
    return lambda text: all(part in " ".join((text or "").split()) for part in parts)
