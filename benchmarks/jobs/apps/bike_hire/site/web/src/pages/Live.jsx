import { useEffect, useState } from "react";
import { useData } from "../api.js";

export default function Live() {
  const { data: stations = [] } = useData("/api/stations");
  const [counts, setCounts] = useState({});

  useEffect(() => {
    const socket = new WebSocket("ws://127.0.0.1:8301/live");
    socket.onopen = () => socket.send(JSON.stringify({ subscribe: "availability" }));
    socket.onmessage = (event) => {
      const message = JSON.parse(event.data);
      if (message.type === "count") setCounts((known) => ({ ...known, [message.name]: message.bikes }));
    };
    return () => socket.close();
  }, []);

  return (
    <>
      <h1>Bikes free now</h1>
      <ul>
        {stations.map(({ name, bikes }) => (
          <li key={name}>
            {name}: {counts[name] ?? bikes}
          </li>
        ))}
      </ul>
    </>
  );
}
