export default function Help() {
  return (
    <>
      <h1>Help</h1>
      <details>
        <summary>The dock is full</summary>
        <p>Tap your card on the post for 15 free minutes, and ride to the next station.</p>
      </details>
      <details>
        <summary>I lost my card</summary>
        <p>Write to us, and we will block it and send another.</p>
      </details>
      <p>Most questions are answered within an hour.</p>
      <section className="card contact">
        <h2>Talk to us</h2>
        <p>Write to help@spoke.example, or visit the workshop at Oriente on any weekday.</p>
      </section>
    </>
  );
}
