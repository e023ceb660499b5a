import { useEffect, useState } from "react";

export async function request(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error("The request failed");
  return response.json();
}

export function post(url, body) {
  return request(url, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
}

export function useData(url, options) {
  const [state, setState] = useState({});
  useEffect(() => {
    request(url, options).then(
      (data) => setState({ data }),
      (error) => setState({ error }),
    );
  }, [url, options]);
  return state;
}
