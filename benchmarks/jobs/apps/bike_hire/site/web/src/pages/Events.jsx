import { formatDay } from "../format.js";

const events = [
  { day: "2027-05-02", title: "Sunrise ride to Belém", place: "Meet at Cais do Sodré." },
  { day: "2027-05-09", title: "Mend your own puncture", place: "At the Oriente workshop." },
];

export default function Events() {
  return (
    <>
      <h1>Events</h1>
      {events.map(({ day, title, place }) => (
        <article key={day} className="event">
          <time dateTime={day}>{formatDay(day)}</time>
          <h2>{title}</h2>
          <p>{place}</p>
        </article>
      ))}
    </>
  );
}
