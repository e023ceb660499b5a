import { useData } from "../api.js";
import { formatMoney } from "../format.js";

const options = { headers: { "X-Account-Id": "A-7731" } };

export default function Invoices() {
  const { data: invoices = [], error } = useData("http://127.0.0.1:8301/billing/invoices", options);
  return (
    <>
      <h1>Invoices</h1>
      {error && <p>No invoices to show.</p>}
      <ul>
        {invoices.map(({ number, total }) => (
          <li key={number}>
            {number}: {formatMoney(total)}
          </li>
        ))}
      </ul>
    </>
  );
}
