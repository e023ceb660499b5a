import { useState } from "react";

function Icon({ path }) {
  return (
    <svg width="16" height="16" viewBox="0 0 16 16" aria-hidden="true">
      <path d={path} fill="currentColor" />
    </svg>
  );
}

export default function Inbox() {
  const [messages, setMessages] = useState(["Your plan renews on Friday", "Rossio is closed on Sunday"]);
  const pin = (message) => setMessages([message, ...messages.filter((other) => other !== message)]);
  const remove = (message) => setMessages(messages.filter((other) => other !== message));
  return (
    <>
      <h1>Inbox</h1>
      {messages.map((message) => (
        <div key={message} className="card message">
          <span>{message}</span>
          <button aria-label="Move to top" onClick={() => pin(message)}>
            <Icon path="M8 2l6 7h-4v5H6V9H2z" />
          </button>
          <button aria-label="Delete" onClick={() => remove(message)}>
            <Icon path="M2 2h12v2H2zM4 5h8l-1 10H5z" />
          </button>
        </div>
      ))}
    </>
  );
}
