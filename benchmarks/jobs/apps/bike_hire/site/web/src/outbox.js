export function queueReport(report) {
  const waiting = JSON.parse(localStorage.getItem("outbox") ?? "[]");
  waiting.push(report);
  localStorage.setItem("outbox", JSON.stringify(waiting));
}
