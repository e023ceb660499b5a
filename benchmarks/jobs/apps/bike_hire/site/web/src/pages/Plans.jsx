import { formatMoney } from "../format.js";

const plans = [
  { name: "Day", price: 6, terms: "Refunded if you cancel before your first ride." },
  { name: "Month", price: 24, terms: "Cancel up to three days before it renews." },
  { name: "Year", price: 190, terms: "Cancel within 14 days for a full refund." },
];

export default function Plans() {
  return (
    <>
      <h1>Plans</h1>
      <div className="cards">
        {plans.map(({ name, price, terms }) => (
          <section key={name} className="card">
            <h2>{name}</h2>
            <p className="plan-price">{formatMoney(price)}</p>
            <p className="plan-terms">{terms}</p>
          </section>
        ))}
      </div>
    </>
  );
}
