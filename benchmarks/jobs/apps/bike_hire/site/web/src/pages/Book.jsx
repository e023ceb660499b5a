import { useState } from "react";
import { post } from "../api.js";

export default function Book() {
  const [status, setStatus] = useState("");

  async function submit(event) {
    event.preventDefault();
    try {
      const booking = await post("/api/bookings", Object.fromEntries(new FormData(event.target)));
      setStatus(`Booked for ${booking.rider}.`);
    } catch {
      setStatus("Something went wrong.");
    }
  }

  return (
    <form onSubmit={submit}>
      <h1>Book a bike</h1>
      <label>
        Rider <input name="rider" required />
      </label>
      <label>
        Bike
        <select name="bikeType">
          <option value="classic">Classic</option>
          <option value="electric">E-bike</option>
          <option value="cargo">Cargo</option>
        </select>
      </label>
      <button>Book now</button>
      <p role="status">{status}</p>
    </form>
  );
}
