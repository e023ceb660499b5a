import { useEffect, useState } from "react";
import { formatMoney } from "../format.js";

async function loadWallet() {
  const response = await fetch("/api/wallet");
  if (!response.ok) throw new Error("The wallet is unavailable");
  return response.json();
}

export default function Wallet() {
  const [wallet, setWallet] = useState();
  const [hasFailed, setFailed] = useState(false);
  useEffect(() => {
    loadWallet().then(setWallet, () => setFailed(true));
  }, []);
  return (
    <>
      <h1>Wallet</h1>
      {hasFailed && <p role="alert">Your wallet is unavailable. Try again later.</p>}
      {wallet && (
        <p>
          You have {formatMoney(wallet.balance)}. Top-ups come from the card ending in {wallet.card}.
        </p>
      )}
    </>
  );
}
