import { useState } from "react";
import { post } from "../api.js";
import { queueReport } from "../outbox.js";

export default function Report() {
  const [status, setStatus] = useState("");

  async function submit(event) {
    event.preventDefault();
    const report = Object.fromEntries(new FormData(event.target));
    setStatus("Sending…");
    try {
      await post("/api/reports", report);
      setStatus("Thank you. We will look at it.");
    } catch {
      queueReport(report);
      setStatus("Saved on this device.");
    }
  }

  return (
    <form onSubmit={submit}>
      <h1>Report damage</h1>
      <label>
        What is wrong? <textarea name="text" required />
      </label>
      <button>Send report</button>
      <p role="status">{status}</p>
    </form>
  );
}
