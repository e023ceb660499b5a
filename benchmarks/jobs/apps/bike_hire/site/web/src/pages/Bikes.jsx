const bikes = {
  Classic: "Three gears and a basket.",
  "E-bike": "Good for 60 km on a charge.",
  Cargo:
    "Carries two children or 80 kg of shopping in its front box, under a rain cover. It needs a wide dock, which every station has. A deposit of €50 is held on your card.",
};

export default function Bikes() {
  return (
    <>
      <h1>Our bikes</h1>
      <div className="cards">
        {Object.entries(bikes).map(([name, summary]) => (
          <section key={name} className="card">
            <h2>{name}</h2>
            <p className="bike-summary">{summary}</p>
          </section>
        ))}
      </div>
    </>
  );
}
