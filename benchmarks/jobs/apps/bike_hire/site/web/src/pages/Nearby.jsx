import { useState } from "react";
import { post } from "../api.js";

export default function Nearby() {
  const [status, setStatus] = useState("");

  async function search({ coords }) {
    const station = await post("/api/stations/nearest", { lat: coords.latitude, lng: coords.longitude });
    setStatus(station.km < 20 ? `${station.name} is ${station.km.toFixed(1)} km away.` : "No station is near you.");
  }

  function locate() {
    navigator.geolocation.getCurrentPosition(search, () => setStatus("We could not get your location."));
  }

  return (
    <>
      <h1>Nearby</h1>
      <button onClick={locate}>Find the nearest station</button>
      <p role="status">{status}</p>
    </>
  );
}
