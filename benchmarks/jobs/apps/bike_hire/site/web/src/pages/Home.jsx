import { Link } from "react-router";
import { useData } from "../api.js";

export default function Home() {
  const { data: offer } = useData("/api/offer");
  return (
    <>
      <div className="offer-slot">
        {offer && (
          <aside className="card offer">
            <h2>{offer.title}</h2>
            <p>{offer.text}</p>
          </aside>
        )}
      </div>
      <h1>See Lisbon on two wheels</h1>
      <p>
        Pick a bike up at any station, and leave it at any other. <Link to="/book">Book a bike</Link>
      </p>
      <div className="cards">
        <section className="card">
          <h2>Unlock</h2>
          <p>Scan the code on the handlebar, and wait for the green light.</p>
        </section>
        <section className="card">
          <h2>Ride</h2>
          <p>Follow the river path, or let a motor take you up the hills.</p>
        </section>
        <section className="card">
          <h2>Return</h2>
          <p>Push the bike into a free dock until it clicks.</p>
        </section>
      </div>
    </>
  );
}
