import { useState } from "react";
import { useData } from "../api.js";
import { formatDay, formatMoney } from "../format.js";

function RideRow({ ride, onOpen }) {
  return (
    <tr>
      <td>{ride.id}</td>
      <td>{formatDay(ride.day)}</td>
      <td>
        <button onClick={onOpen}>Receipt</button>
      </td>
    </tr>
  );
}

function describe(ride) {
  const from = ride.start.name;
  const to = ride.end?.name ?? "outside a station";
  return `${from} to ${to}, ${ride.minutes} minutes: ${formatMoney(ride.minutes * 0.15)}`;
}

export default function Rides() {
  const { data: rides = [] } = useData("/api/rides");
  const [receipt, setReceipt] = useState("Choose a ride to see its receipt.");
  return (
    <>
      <h1>Your rides</h1>
      <p role="status">{receipt}</p>
      {rides.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>Ride</th>
              <th>Day</th>
              <th>Details</th>
            </tr>
          </thead>
          <tbody>
            {rides.map((ride) => (
              <RideRow key={ride.id} ride={ride} onOpen={() => setReceipt(describe(ride))} />
            ))}
          </tbody>
        </table>
      )}
    </>
  );
}
