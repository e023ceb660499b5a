import { useData } from "../api.js";
import { formatDay } from "../format.js";

export default function Reservations() {
  const { data: reservations = [] } = useData("/api/reservations");
  return (
    <>
      <h1>Your reservations</h1>
      <ul>
        {reservations.map(({ id, station, day }) => (
          <li key={id}>
            {id}: {station}, {formatDay(day)}
          </li>
        ))}
      </ul>
    </>
  );
}
