"""What hears of each call without changing it: the audit log, the flow recorder and the console."""
